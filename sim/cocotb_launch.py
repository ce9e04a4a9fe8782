"""Calls cocotb's runner. It is a process of its own, so that it has a deadline and its own environment."""

import json
import sys

from cocotb_tools.runner import get_runner

if __name__ == "__main__":
    get_runner(sys.argv[1]).test(**json.loads(sys.argv[2]))
