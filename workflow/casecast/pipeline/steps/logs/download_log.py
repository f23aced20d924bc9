from pathlib import Path

from casecast.logs.formats.download import download


def run(file: Path, url: str, md5: str) -> None:
    download(url, md5, file)
