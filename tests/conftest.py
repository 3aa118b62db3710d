import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real images with truth."""
    if not os.environ.get("PHASEWATCH_DATA"):
        pytest.skip("needs real images: set PHASEWATCH_DATA to their folder")
    return Path(os.environ["PHASEWATCH_DATA"])
