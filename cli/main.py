"""The entry point: parses arguments, runs a command, and reports its result or its error."""

import contextlib
import json
import signal
import sys
from collections.abc import Sequence

from ..detector.errors import DetectorError
from ..graph.errors import SwathError
from .arguments import Parser
from .commands import (
    bench,
    build,
    data,
    demo,
    detect,
    ecu,
    evaluate,
    features,
    ground,
    info,
    keys,
    mission,
    onnx,
    plan,
    qonnx,
    scc,
    train,
    verify,
    vivado,
)

INTERRUPTED = 130


def build_parser() -> Parser:
    parser = Parser(prog="swath", description="Co-design toolkit for detecting objects on board a satellite.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    hardware, flight = (plan, build, verify, vivado, bench), (ecu, scc, ground, keys)
    models = (data, train, evaluate, features, info, onnx, qonnx)
    for module in (demo, mission, detect, *hardware, *flight, *models):
        module.register(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    # A plain kill should clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # Libraries print as they please; standard output is kept for the result.
        with contextlib.redirect_stdout(sys.stderr):
            result = options.run(options)
    except (SwathError, DetectorError) as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        _fail("interrupted")
        return INTERRUPTED
    print(result.text, file=sys.stderr if options.json else sys.stdout)
    if options.json:
        print(json.dumps(result.data))
    return _fail(result.failure) if result.failure else 0


def _fail(message: str) -> int:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    return 1
