import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `cyprus/`, `cubs-samples/` and `cubs-index/`."""
    if not (folder := os.environ.get("CIMTNET_TEST_DATA")):
        pytest.skip("CIMTNET_TEST_DATA is not set")
    return Path(folder)
