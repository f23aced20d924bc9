"""A trained network's file."""

from dataclasses import asdict
from pathlib import Path

from casecast.files import read_arrays, write_arrays
from casecast.network.architecture import Architecture, Parameters, TrainedNetwork


def save_network(trained: TrainedNetwork, path: Path) -> None:
    layers = trained.parameters.items()
    arrays = {f"{layer}.{name}": array for layer, named in layers for name, array in named.items()}
    write_arrays(path, arrays, asdict(trained.architecture))


def load_network(path: Path) -> TrainedNetwork:
    arrays, sizes = read_arrays(path)
    parameters: Parameters = {}
    for key, array in arrays.items():
        layer, name = key.split(".")
        parameters.setdefault(layer, {})[name] = array
    return TrainedNetwork(Architecture(**sizes), parameters)
