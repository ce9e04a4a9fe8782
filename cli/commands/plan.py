"""swath plan"""

import argparse
from pathlib import Path

from ...graph.errors import SwathError
from ..arguments import Commands, add_command, positive
from ..result import Result


def register(commands: Commands) -> None:
    parser = add_command(commands, "plan", run)
    parser.add_argument(
        "--board", default="zcu104", help="zcu104 (the default), zcu102, kv260, or a board file"
    )
    parser.add_argument(
        "--rate", type=positive, metavar="TILES_PER_S", help="the target, instead of the design's"
    )
    parser.add_argument(
        "--link-rate",
        type=positive,
        metavar="MB_PER_S",
        help="the link's payload (default: 117, gigabit Ethernet's)",
    )
    parser.add_argument(
        "--gpu-rate",
        type=positive,
        metavar="TILES_PER_S",
        help="from `swath bench scc`, on this design and your GPU",
    )
    parser.add_argument("--out", type=Path, help="default: plans/<the design's name>")


def run(options: argparse.Namespace) -> Result:
    """Choose each layer's folding and memories for a rate and a board, and compare every legal cut.

    Writes report.html, and plan.toml with a design.toml that builds from it. Needs no weights and no vendor
    tool. Fails if the design's own cut does not fit.
    """
    from ...hw.board import load_board
    from ..cuts import recommend, survey_cuts
    from ..design import LEAST_RATE, MOST_RATE, design_name, load_design
    from ..estimates import LINK_BYTES_PER_S
    from ..outputs import staged_folder
    from ..plan_report import cut_figures, describe, own_figures, refusal, write_plan, write_report

    name, design, board = design_name(options.design), load_design(options.design), load_board(options.board)
    if options.rate and not LEAST_RATE <= options.rate <= MOST_RATE:
        raise SwathError(f"--rate must lie in {LEAST_RATE} to {MOST_RATE:,}")
    design = design.model_copy(update={"tiles_per_s": options.rate or design.tiles_per_s})
    link = options.link_rate * 1e6 if options.link_rate else LINK_BYTES_PER_S
    cuts = survey_cuts(design, board, link, options.gpu_rate)
    own, best = cuts[design.cut], recommend(cuts)
    parts, folder = describe(name, design.core, board, cuts, own, best), options.out or Path("plans", name)

    written = {"report": folder / "report.html"}
    with staged_folder(folder) as out:
        assert out
        write_report(out, name, board, cuts, best, parts)
        if own.plan and not design.plan:
            if design.core == "hls4ml" and own.needs_rtl_core:
                design = design.model_copy(update={"core": "rtl"})
            written |= write_plan(out, folder, design, own.plan)

    data = own_figures(own) | {
        "cuts": [cut_figures(cut) for cut in cuts],
        "recommended_cut": best and best.layer,
    }
    text = "\n\n".join([*parts, f"Wrote {', '.join(map(str, written.values()))}"])
    return Result(data | {key: str(path) for key, path in written.items()}, text, refusal(cuts, own))
