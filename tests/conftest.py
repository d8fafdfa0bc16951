import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("MV3DMAE_TEST_DATA")
    if not folder:
        pytest.skip("MV3DMAE_TEST_DATA is not set")
    return Path(folder)
