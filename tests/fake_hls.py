"""A stand-in for the folder that Vitis HLS writes, for designs with 32 channels of 4 bits at the cut."""

import tempfile
from pathlib import Path

from swath.hw.hdl import sources
from swath.hw.top import write_top


def write_fake_hls_verilog(fabric, folder):
    folder.mkdir(parents=True, exist_ok=True)
    beats = [fabric.constants[at : at + 16][::-1].hex() for at in range(0, len(fabric.constants), 16)]
    (folder / "swath_hls_constants.dat").write_text("\n".join(beats) + "\n")
    top = (Path(__file__).parent / "sim" / "swath_hls.v").read_text()
    own = f"BEATS = {len(beats)}, STRUCTURE = 32'h{fabric.id_halves[0]:x}"
    (folder / "swath_hls.v").write_text(top.replace("BEATS = 0, STRUCTURE = 0", own))
    with tempfile.TemporaryDirectory() as name:
        write_top(fabric, "rtl", Path(name))
        for file, content in (
            sources(Path(name), "swath_core") | sources(Path(name), "swath_loader")
        ).items():
            (folder / file).write_bytes(content)
    return folder
