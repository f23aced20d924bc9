"""What a wait says about the next activity, where the log was cut before that came.

Near the end of an export only the quick next steps have been seen. A network that learned from
those alone would tie them to whatever is recent, such as this year's prices. So a running case's
last prefix teaches too: that what comes next is something that can take this long.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from casecast.features.event_features import seconds
from casecast.logs.schema import ACTIVITY, END, TIME
from casecast.snapshots.splits import Fold
from casecast.vocabulary import Vocabulary

_EVER = 1e-3
"""The chance that a step takes longer than it ever has."""


@dataclass(frozen=True)
class Waits:
    places: Int[np.ndarray, " events"]
    """Each prefix's row in `chances`. Row 0 holds ones, which say nothing."""
    chances: Float[np.ndarray, "rows classes"]
    """For each next step, its chance of taking as long as the case has waited."""


def find_waits(train: Fold, classes: list[str]) -> Waits | None:
    prefixes, known, end = train.prefixes, Vocabulary(classes), classes.index(END)
    time = seconds(train.events[TIME])
    rows = np.flatnonzero(prefixes["goes_on"].is_not_null().to_numpy() & ~np.isnan(time))
    # An export with an entry date lacks the quick steps before it, which evens the bias out.
    if not len(rows) or prefixes["entry"].count():
        return None

    last, labels = known.codes(train.events[ACTIVITY]), known.codes(prefixes["next"])
    gaps = np.where(labels == end, np.inf, np.roll(time, -1) - time)
    taught = prefixes["scored"].to_numpy() & ~np.isnan(gaps)
    waited = (seconds(prefixes["horizon"]) - time)[rows]
    chances = np.zeros((len(rows), len(classes)), np.float32)
    for activity in np.unique(last[rows]):
        here, steps = last[rows] == activity, np.flatnonzero(taught & (last == activity))
        for label in np.unique(labels[steps]):
            seen = np.sort(gaps[steps[labels[steps] == label]])
            longer = 1 - np.searchsorted(seen, waited[here]) / len(seen)
            chances[here, label] = np.maximum(longer, _EVER)
    chances[prefixes["goes_on"][rows].to_numpy(), end] = 0
    chances[~chances.any(axis=1)] = 1

    places = np.zeros(len(time), np.int32)
    places[rows] = np.arange(1, len(rows) + 1)
    return Waits(places, np.concatenate([np.ones_like(chances[:1]), chances]))
