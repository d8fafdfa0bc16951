import os
from pathlib import Path

import pytest

# Tests run side by side and start processes of their own; more threads would only contend.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("MV3DMAE_TEST_DATA")
    if not folder:
        pytest.skip("MV3DMAE_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Seed every test, and keep it out of the user's cache and the checkout."""
    import torch

    torch.manual_seed(0)
    monkeypatch.setenv("MV3DMAE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
