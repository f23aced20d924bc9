import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from casecast.compilations import keep_compilations

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Let the tests, and all processes that they start, compile each shape of network once."""
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    keep_compilations(Path(folder.name))


@pytest.fixture(scope="session")
def real_logs():
    """The folder of public event logs, which are not part of the repository."""
    folder = os.environ.get("CASECAST_LOGS")
    if not folder:
        pytest.skip("CASECAST_LOGS is not set")
    return Path(folder)
