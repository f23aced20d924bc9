from pathlib import Path

from casecast.features.tensors import Tensors, write_dense


def run(tensors: Path, dense: Path) -> None:
    write_dense(Tensors.load(tensors), dense)
