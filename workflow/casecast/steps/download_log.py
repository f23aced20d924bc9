from pathlib import Path

from casecast.logs.download import download


def run(file: Path, url: str, md5: str) -> None:
    download(url, md5, file)
