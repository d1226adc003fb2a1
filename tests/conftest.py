import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of outside reference data, which the project does not ship."""
    folder = os.environ.get("RECOLAB_REFERENCE_DATA")
    if not folder:
        pytest.skip("RECOLAB_REFERENCE_DATA is not set")
    return Path(folder).resolve()
