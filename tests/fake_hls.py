"""A stand-in for the folder that Vitis HLS writes, for designs with 32 channels of 4 bits at the cut."""

import shutil
import tempfile
from pathlib import Path

from swath.hw.hdl import sources
from swath.hw.top import write_top


def write_fake_hls_verilog(fabric, folder):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).parent / "sim" / "swath_hls.v", folder)
    with tempfile.TemporaryDirectory() as name:
        write_top(fabric, "rtl", Path(name))
        for file, content in sources(Path(name), "swath_core").items():
            (folder / file).write_bytes(content)
        for memory in Path(name).glob("*.mem"):
            shutil.copy(memory, folder)
    return folder
