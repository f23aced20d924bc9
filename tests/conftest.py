import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_logs():
    """The folder of public event logs, which are not part of the repository."""
    folder = os.environ.get("CASECAST_LOGS")
    if not folder:
        pytest.skip("CASECAST_LOGS is not set")
    return Path(folder)
