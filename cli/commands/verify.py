"""swath verify"""

import argparse
from pathlib import Path

from ..arguments import Commands, add_build_folder, add_command
from ..result import Result


def register(commands: Commands) -> None:
    parser = add_command(commands, "verify", run)
    parser.add_argument("--image", type=Path, help="use its top left tile (default: a rendered airfield)")
    parser.add_argument("--backend", choices=("hls", "rtl"), help="check one core only")
    add_build_folder(parser)


def run(options: argparse.Namespace) -> Result:
    """Hold each layer of both cores to the golden model, bit for bit.

    Simulates the files in the build folder, after bringing it up to date.
    """
    from ..compiled import CompiledDesign
    from ..imagery import first_tile
    from ..steps import build
    from ..verification import BACKENDS, summarise, verify

    compiled = CompiledDesign(options.design)
    tile = first_tile(options.image, compiled.design.tile_size) if options.image else compiled.rendered_tile()
    folder, _ = build(compiled, options.out)
    return summarise(verify(compiled, folder, tile, [options.backend] if options.backend else BACKENDS))
