"""A fold's prefixes as padded one-hot tensors, stored by active column."""

import zipfile
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from casecast.features.encoding import Encoder, Inputs
from casecast.features.waiting import Waits, find_waits
from casecast.files import atomic, read_arrays, write_arrays
from casecast.snapshots.splits import PARTS, Fold
from casecast.vocabulary import Vocabulary


@dataclass(frozen=True)
class Part:
    """Whole cases, end to end. The prefix that ends at an event is that event's row."""

    columns: Int[np.ndarray, "events slots"]
    weights: Float[np.ndarray, "events slots"]
    """0 in a slot that is only padding."""
    lengths: Int[np.ndarray, " events"]
    """The length of the prefix: 1 where a case starts."""
    labels: Int[np.ndarray, " events"]
    """The class that came next, or -1 if it is unknown or was never seen in training."""
    scored: Bool[np.ndarray, " events"]


@dataclass(frozen=True)
class Tensors:
    train: Part
    validation: Part
    test: Part
    width: int
    classes: list[str]
    slot_fields: list[int]
    waits: Waits | None = None
    """Of the training part."""

    def save(self, path: Path) -> None:
        arrays = {
            f"{part}.{name}": array
            for part in (*PARTS, "waits")
            if getattr(self, part)
            for name, array in vars(getattr(self, part)).items()
        }
        write_arrays(path, arrays, [self.width, self.classes, self.slot_fields])

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, description = read_arrays(path)
        train, validation, test = (
            Part(*(arrays[f"{part}.{field.name}"] for field in fields(Part))) for part in PARTS
        )
        width, classes, slot_fields = description
        waits = [arrays[name] for name in ("waits.places", "waits.chances") if name in arrays]
        return cls(
            train, validation, test, width, classes, slot_fields, Waits(*waits) if waits else None
        )


def build_tensors(fold: Fold, encoder: Encoder, cluster_labels: np.ndarray | None) -> Tensors:
    def build(name: str) -> Part:
        rows = (fold.prefixes["part"] == name).to_numpy()
        labels = None if cluster_labels is None else cluster_labels[rows]
        part = fold.part(name)
        return label_inputs(encoder.encode(part.events, labels), part.prefixes, encoder.classes)

    train, validation, test = map(build, PARTS)
    slot_fields = encoder.slot_fields.tolist()
    waits = find_waits(fold.part("train"), encoder.classes)
    return Tensors(train, validation, test, encoder.width, encoder.classes, slot_fields, waits)


def label_inputs(inputs: Inputs, prefixes: pl.DataFrame, classes: list[str]) -> Part:
    labels = Vocabulary(classes).codes(prefixes["next"])
    lengths = prefixes["length"].cast(pl.Int32).to_numpy()
    return Part(inputs.columns, inputs.weights, lengths, labels, prefixes["scored"].to_numpy())


def dense_prefix(part: Part, row: int, width: int, steps: int) -> Float[np.ndarray, "steps width"]:
    """The input vectors of the prefix that ends at `row`, padded with zeros after its end."""
    length = part.lengths[row]
    events = slice(row + 1 - length, row + 1)
    dense = np.zeros((steps, width), np.float32)
    np.add.at(dense, (np.arange(length)[:, None], part.columns[events]), part.weights[events])
    return dense


def write_dense(tensors: Tensors, path: Path) -> None:
    """Write `<part>_inputs` [prefix, step, width], `<part>_lengths` and `<part>_labels` as .npz.

    Prefixes are compressed one at a time, because the whole can be far larger than memory.
    """
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, True, 1) as z:
        for name in PARTS:
            part: Part = getattr(tensors, name)
            rows = np.flatnonzero(part.scored)
            for kind, array in (("lengths", part.lengths), ("labels", part.labels)):
                with z.open(f"{name}_{kind}.npy", "w") as file:
                    np.save(file, array[rows])
            steps = int(part.lengths[rows].max())
            shape = (len(rows), steps, tensors.width)
            with z.open(f"{name}_inputs.npy", "w", force_zip64=True) as file:
                header = {"descr": "<f4", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
                for row in rows.tolist():
                    file.write(dense_prefix(part, row, tensors.width, steps).tobytes())
