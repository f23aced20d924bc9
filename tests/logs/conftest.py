import pytest

from casecast.errors import CasecastError
from casecast.logs.read import read_log
from casecast.settings import Reading


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file and read it with these settings."""

    def read(content, name="log.csv", reader="builtin", layout=None, **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_log(path, Reading(**settings), reader=reader, layout=layout)

    return read


@pytest.fixture
def refusal(read):
    """The message with which such a file is refused."""

    def refusal(*arguments, **settings):
        with pytest.raises(CasecastError) as caught:
            read(*arguments, **settings)
        return str(caught.value)

    return refusal
