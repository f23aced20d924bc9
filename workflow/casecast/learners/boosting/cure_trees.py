"""The chance that anything more happens to a case, from all that is known about it.

Trees give the hazard of another event in each bin of time after the last. They need no label for
which cases have ended: every case's last event is a censored wait. What hazard still lies ahead of
a case's idle time gives the chance that it goes on.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from casecast.files import read_arrays, write_arrays
from casecast.learners.base import TrainingData
from casecast.learners.boosting.binary import BinaryTrees, load_binary, save_binary
from casecast.learners.boosting.columns import Columns
from casecast.logs.schema import ACTIVITY, TIME
from casecast.snapshots.prefixes import Seconds, cases_up_to, last_rows, seconds
from casecast.snapshots.running.end_rule import in_doubt
from casecast.snapshots.snapshot import Inferred, Snapshot
from casecast.snapshots.survival import SurvivalCurves, TimeBins

FEWEST_CASES = 100
"""A smaller log keeps to the rule by last activities."""
BINS = 16
TAIL_WEIGHT = 0.02
"""A censored wait counts as this share of one that outlasts each later bin. Otherwise one case
that came back after the longest wait of all would make every ended case likely to."""
MOST_EVENTS = 60_000
_FILE = "cure.safetensors"


@dataclass(frozen=True)
class CureModel:
    columns: Columns
    hazards: BinaryTrees

    @classmethod
    def fit(cls, data: TrainingData, snapshot: Snapshot) -> Self | None:
        """`data` has the snapshot's events, and its end rule's view of which cases are running."""
        fold, seen, seed = data.known, data.known.durations, data.settings.seed
        waits = np.sort(seen.wait[seen.followed & (seen.wait > 1)])
        if not (snapshot.as_of and len(waits)) or len(snapshot.is_running) < FEWEST_CASES:
            return None
        bins = _bins(waits)
        silence = snapshot.as_of.timestamp() - seconds(fold.events[TIME])
        if snapshot.stated is not None:
            silence[seen.finished] += np.inf
        # Most examples go to the activities after which some cases end and others go on.
        last = data.targets.codes(fold.events[ACTIVITY])
        stops = (np.bincount(last + 1, ~seen.followed) + 0.1) / (np.bincount(last + 1) + 1)
        interest = np.sqrt(stops * (1 - stops) + 1e-3)[last + 1]
        chances = np.minimum(interest * MOST_EVENTS / interest.sum(), 1)
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(last)) < chances)

        followed, columns = seen.followed[rows], Columns.fit(data)
        waited = np.where(followed, seen.wait[rows], silence[rows])
        labels, weights = _exposed(bins, waited, followed, seen.delay[rows])
        held_out = (fold.prefixes["part"][rows] == "validation").to_numpy()
        table = columns.table(fold.events, rows, np.zeros(len(rows)))
        return cls(
            columns, BinaryTrees.fit(columns, table, bins.ends, labels, weights, held_out, seed)
        )

    def refine(self, snapshot: Snapshot) -> Snapshot:
        """A case in doubt is running if it more likely goes on than not. The rule has the rest."""
        if snapshot.stated is not None or not (snapshot.as_of and snapshot.events.height):
            return snapshot
        events, lasts, bins = (
            snapshot.events,
            last_rows(snapshot.events),
            TimeBins(self.hazards.ends),
        )
        idle = snapshot.as_of.timestamp() - seconds(events[TIME][lasts])
        doubtful = in_doubt(events, snapshot.end_rule) & ~np.isnan(idle)
        chances = (snapshot.is_running & ~doubtful) * 1.0
        if (asked := (chances == 0) & (idle < bins.longest)).any():
            table = self.columns.table(*cases_up_to(events, lasts[asked]), np.zeros(asked.sum()))
            logits = self.hazards(table, wanted=idle[asked, None] < bins.ends)
            chances[asked] = SurvivalCurves(bins, logits, idle[asked]).chance_of_ending
        running = np.where(doubtful, chances >= 0.5, snapshot.is_running)
        return replace(snapshot, inferred=Inferred(running, chances))

    @property
    def attributes(self) -> list[str]:
        return self.columns.attributes(self.hazards.trees.used)

    def save(self, folder: Path) -> None:
        arrays, described = save_binary([self.hazards])
        write_arrays(folder / _FILE, arrays, (asdict(self.columns), described))

    @classmethod
    def load(cls, files: Mapping[str, Path]) -> Self | None:
        if _FILE not in files:
            return None
        arrays, (columns, described) = read_arrays(files[_FILE])
        return cls(Columns(**columns), *load_binary(arrays, described))


def _bins(waits: Seconds) -> TimeBins:
    """From waits in rising order. Long ones get more than their share: open cases are in them."""
    spent = np.cumsum(np.sqrt(waits))
    ends = waits[np.searchsorted(spent, spent[-1] * (np.arange(1, BINS + 1) / BINS))]
    # The hazard is constant within a bin, so the last, which may be far the widest, is cut up.
    tail = np.geomspace(ends[-2], ends[-1], 2 + int(np.log2(ends[-1] / ends[-2])))[1:-1]
    # Many equal waits are a deadline, which gets a bin of one second.
    deadlines = ends[1:][np.diff(ends) == 0] - 1
    return TimeBins(np.unique([1.0, *ends, *tail, *deadlines[deadlines > 1]]).tolist())


def _exposed(
    bins: TimeBins, waited: Seconds, followed: np.ndarray, delay: Seconds
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and weights. A censored wait counts for the share of a bin that it has lasted."""
    labels = bins.labels(np.where(followed | np.isnan(waited), waited, np.inf), followed, delay)
    lasted = 1 - (bins.ends - np.nan_to_num(waited[:, None])) / np.diff(bins.ends, prepend=0)
    return labels, np.where(followed[:, None], 1, lasted.clip(TAIL_WEIGHT, 1))
