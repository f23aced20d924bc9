"""A trained network's file."""

from pathlib import Path

from casecast.files import read_arrays, write_arrays
from casecast.network.network import Network, TrainedNetwork


def save_network(trained: TrainedNetwork, path: Path) -> None:
    write_arrays(path, trained.parameters, trained.network.description)


def load_network(path: Path) -> TrainedNetwork:
    parameters, shape = read_arrays(path)
    return TrainedNetwork(Network(**shape), parameters)
