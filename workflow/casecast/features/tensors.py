"""A fold's prefixes as padded one-hot tensors, stored by active column."""

import zipfile
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

from casecast.features.clusters import Clustering
from casecast.features.encoding import Encoder
from casecast.files import atomic, read_arrays, write_arrays
from casecast.snapshots.prefixes import prefix_lengths
from casecast.snapshots.splits import PARTS, Fold
from casecast.snapshots.targets import PartialLabels, Targets

_PARTIAL = "partial_labels.rows", "partial_labels.likelihoods"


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
    binary_labels: Int[np.ndarray, "events binary_outputs"] | None = None
    partial_labels: PartialLabels | None = None
    """Like `binary_labels`, of the training part."""

    def save(self, path: Path) -> None:
        arrays = {f"{p}.{name}": a for p in PARTS for name, a in vars(getattr(self, p)).items()}
        arrays |= dict(zip(_PARTIAL, self.partial_labels or (), strict=False))
        if self.binary_labels is not None:
            arrays["binary_labels"] = self.binary_labels
        write_arrays(path, arrays, [self.width, self.classes, self.slot_fields])

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, (width, classes, slot_fields) = read_arrays(path)
        train, validation, test = (
            Part(*(arrays[f"{part}.{field.name}"] for field in fields(Part))) for part in PARTS
        )
        partial = (arrays[_PARTIAL[0]], arrays[_PARTIAL[1]]) if _PARTIAL[0] in arrays else None
        binary = arrays.get("binary_labels")
        return cls(train, validation, test, width, classes, slot_fields, binary, partial)


def build_tensors(
    fold: Fold, encoder: Encoder, targets: Targets, clustering: Clustering | None = None
) -> Tensors:
    def build(name: str) -> Part:
        part, clusters = fold.part(name), None
        if clustering:
            trained = name == "train"
            clusters = clustering.labels if trained else clustering.clusters.assign(part.events)
        inputs, lengths = encoder.encode(part.events, clusters), prefix_lengths(part.events)
        scored = part.prefixes["scored"].to_numpy()
        return Part(inputs.columns, inputs.weights, lengths, targets.labels(part), scored)

    learned = fold.part("train")
    binary = targets.binary_labels(learned) if targets.binary_outputs else None
    train, validation, test = map(build, PARTS)
    shape = encoder.width, targets.classes, encoder.slot_fields.tolist()
    rows = np.arange(learned.events.height)
    partial = targets.partial_labels(learned, rows, np.zeros(len(rows)))
    return Tensors(train, validation, test, *shape, binary, partial if len(partial[0]) else None)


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
