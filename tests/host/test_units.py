"""The systemd units' commands are ones that Swath takes. systemd itself is not run."""

import shlex
from pathlib import Path

import pytest

import swath.host
from swath.cli.main import build_parser
from swath.host.link.address import Address


@pytest.mark.parametrize("part", ["ecu", "scc"])
def test_the_unit_starts_its_part_with_keys_on_loopback(part):
    lines = (Path(swath.host.__file__).parent / "systemd" / f"swath-{part}.service").read_text().splitlines()
    (command,) = (line.removeprefix("ExecStart=") for line in lines if line.startswith("ExecStart="))
    options = build_parser().parse_args(
        [word for word in shlex.split(command)[1:] if not word.startswith("$")]
    )
    assert options.run.__module__ == f"swath.cli.commands.{part}"
    assert options.keys
    assert Address.parse(options.listen, 1).is_loopback
    assert "Restart=always" in lines
