import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

settings.register_profile("swath", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("swath")

if "PYTEST_XDIST_WORKER" in os.environ:
    torch.set_num_threads(1)
    os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get("SWATH_SHARED"):
        pytest.skip("needs real imagery and reference outputs: set SWATH_SHARED to their folder")
    return Path(os.environ["SWATH_SHARED"])
