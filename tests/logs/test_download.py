import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from casecast.errors import CasecastError
from casecast.logs.formats.download import download

CONTENT = b"case,activity\n1,A\n"
MD5 = hashlib.md5(CONTENT).hexdigest()


@pytest.fixture
def server(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path_factory.mktemp("served")
    (folder / "log.csv").write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


def test_a_download_with_the_right_checksum_is_kept(server, tmp_path):
    download(f"{server}/log.csv", MD5.upper(), tmp_path / "logs" / "log.csv")
    assert (tmp_path / "logs" / "log.csv").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("name", "md5", "message"), [("log.csv", "0" * 32, f"md5 sum {MD5}"), ("absent", MD5, "404")]
)
def test_a_failed_download_leaves_no_file(server, tmp_path, name, md5, message):
    with pytest.raises(CasecastError, match=message):
        download(f"{server}/{name}", md5, tmp_path / "log.csv")
    assert list(tmp_path.iterdir()) == []


def test_only_the_web_is_downloaded_from(tmp_path):
    with pytest.raises(CasecastError, match="must start with https://"):
        download((tmp_path / "other").as_uri(), MD5, tmp_path / "log.csv")
