import importlib
import pkgutil
import sys

import pytest


@pytest.mark.parametrize("package", ["swath.graph", "swath.host.link", "swath.host.ecu", "swath.sim.device"])
def test_the_boards_code_imports_without_the_toolkit(package):
    names = [
        module.name
        for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    ]
    assert len(names) > 5
    for name in names:
        importlib.import_module(name)
    assert not {"torch", "brevitas", "rasterio"} & set(sys.modules)


def test_the_command_line_starts(capsys):
    from swath.cli.main import main

    assert main(["ecu", "no such folder"]) == 1
    assert capsys.readouterr().err == "error: there is no folder no such folder\n"
