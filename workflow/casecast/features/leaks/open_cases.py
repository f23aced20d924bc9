"""Testing an attribute against the export's open cases, whose rows nobody could fill in afterwards.

A value that was worked out or overwritten later differs between those rows and like prefixes of
the past. There are two comparisons: an open case's latest row against rows that were followed, and
any of its rows against those of finished cases.

Open cases also differ for two honest reasons: they are slow, and they are recent. So each is
matched with controls twice, as in a case-control study. One set comes from its risk set, the like
prefixes whose cases stayed open for at least as long. That cancels any cause of slowness or of
abandonment. The other set is nearest in time, and cancels drift. A leak stands out against both.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from jaxtyping import Bool

from casecast.features.event_features import attribute_features
from casecast.features.leaks.matched_sets import Evidence, Sets, separation
from casecast.logs.columns import lifecycle_column
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.snapshots.prefixes import (
    Rows,
    Seconds,
    has_occurred,
    last_rows,
    prefix_lengths,
    seconds,
)
from casecast.snapshots.running.end_rule import idle_limits
from casecast.snapshots.snapshot import Snapshot
from casecast.vocabulary import Vocabulary

CONTROLS = 4
FEWEST_CASES, MOST_CASES = 10, 500
"""Fewer matched cases can show a leak but not clear a column, and more add nothing."""
_AS_MUCH = 0.75
"""Drift explains a difference if it makes at least this share of it."""
_OF_A_BATCH = 10
"""Cases that moved at the same instant are alike, so only this many of them count."""
_SELDOM = 0.1
_CANDIDATES = 2_000

_LATEST_ROW = "Differs on the latest row of an open case, so it is filled in afterwards."
_FINISHED = "Tells finished cases from open ones at the same step, so it is set afterwards."


_DECISIVE, _STRONG, _FAIR = Evidence(0.95, 3.5), Evidence(0.85, 3.5), Evidence(0.75, 2)


@dataclass(frozen=True)
class _Comparison:
    reason: str
    as_slow: Sets
    as_slow_settled: Sets
    """`as_slow`, without the controls that are still open themselves."""
    as_recent: Sets
    later: Sets
    """`as_recent`, with only the controls that came after the open case's row."""
    over_time: Sets
    """The newest controls in place of the open cases, against controls from the whole log."""

    by_duration: Sets
    """Controls alone, with the one that lasted longest in place of the open case."""

    def shows_leak(self, apart: Callable[[Sets, Evidence], float]) -> bool:
        """Where cases wait for long, most controls are older, and a new price stands out.

        So later controls decide. Where there are too few, the column must not have drifted before.
        """
        if not (apart(self.as_slow_settled, _DECISIVE) and apart(self.as_slow, _FAIR)):
            return False
        # Drift cannot explain a column that follows each wait, such as the days in a status so far.
        if apart(self.by_duration, _DECISIVE) > apart(self.over_time, _FAIR):
            return True
        if not (of_recent := apart(self.as_recent, _STRONG)):
            return False
        # They only confirm what the others have shown, so less evidence will do.
        confirmed = apart(self.later, _FAIR) >= of_recent / 2
        few = int((self.later[:, 1:] >= 0).any(axis=1).sum()) < 2 * FEWEST_CASES
        return confirmed or (few and apart(self.over_time, _FAIR) < _AS_MUCH * of_recent)


class OpenCases:
    def __init__(self, snapshot: Snapshot) -> None:
        events = snapshot.events.filter(has_occurred(snapshot.events, snapshot.running))
        lasts, lengths = last_rows(events), prefix_lengths(events)
        sizes, time = lengths[lasts], np.nan_to_num(seconds(events[TIME]))
        is_open = events[CASE][lasts].is_in(snapshot.running.implode()).to_numpy()
        # A case that seems finished now may have passed for open during a while after its end.
        limits = idle_limits(events, snapshot.end_rule) if snapshot.stated is None else 0
        open_until = np.where(is_open, np.inf, time[lasts] + limits).clip(max=time.max(initial=0))
        followed, finished = np.roll(lengths, -1) > 1, ~is_open.repeat(sizes)
        remaining = open_until.repeat(sizes) - time
        wait = np.where(followed, np.roll(time, -1) - time, remaining)

        random = np.random.default_rng(0)
        chosen = np.flatnonzero(is_open)
        if snapshot.stated is None:
            chosen = chosen[_surely_open(events, lasts[chosen], lasts[~is_open], followed, wait)]
        chosen = random.permutation(chosen)
        if time.any():
            batches = pl.DataFrame({TIME: time[lasts[chosen]]})
            place = batches.select(pl.int_range(pl.len()).over(TIME)).to_series().to_numpy()
            chosen = chosen[place < _OF_A_BATCH]
        chosen = chosen[:MOST_CASES]
        latest, any_row = lasts[chosen], lasts[chosen] - random.integers(sizes[chosen])
        matcher = _Matcher(events, time, finished, random)
        self._comparisons = [
            matcher.compare(_FINISHED, any_row, finished & followed, remaining),
            matcher.compare(_LATEST_ROW, latest, followed, wait),
        ]
        matched = np.zeros(len(lasts), bool)
        for each in self._comparisons:
            rows = np.concatenate([each.as_slow, each.as_recent, each.over_time]).ravel()
            matched[np.searchsorted(lasts, rows[rows >= 0])] = True
        self._events, self._lasts = events, lasts
        self._rows = np.flatnonzero(matched.repeat(sizes))

    @property
    def enough(self) -> bool:
        """Whether passing the tests means anything."""
        return all(
            (sets[:, 1] >= 0).sum() >= FEWEST_CASES
            for each in self._comparisons
            for sets in (each.as_slow, each.as_recent)
        )

    def reason(self, name: str) -> str | None:
        """Why this attribute must not be used, judged by what a model would see of it."""
        if not len(self._rows):
            return None
        for feature in attribute_features(self._events.select(CASE, TIME, name)[self._rows], name):
            for each in self._comparisons:
                if each.shows_leak(partial(self._separation, feature)):
                    return each.reason
        return None

    def _separation(self, feature: pl.Series, sets: Sets, least: Evidence) -> float:
        sets = sets[(sets[:, 0] >= 0) & (sets[:, 1:] >= 0).any(axis=1)]
        values = feature[np.searchsorted(self._rows, sets.ravel())]
        cases = np.where(sets >= 0, np.searchsorted(self._lasts, sets), -1)
        return separation(values, cases, least)


def _surely_open(
    events: pl.DataFrame, latest: Rows, ends: Rows, followed: np.ndarray, wait: Seconds
) -> Bool[np.ndarray, " cases"]:
    """Of the cases that seem open, those at a step where few like them turn out to have ended.

    The others may be of a kind that always stops there. All count if too few would be left.
    """
    activities = Vocabulary.of(events[ACTIVITY]).codes(events[ACTIVITY])
    sure = np.zeros(len(latest), bool)
    for activity in np.unique(activities[latest]):
        here, waits = activities[latest] == activity, wait[followed & (activities == activity)]
        went_on = len(waits) - np.searchsorted(np.sort(waits), wait[latest[here]])
        ended = (activities[ends] == activity).sum()
        sure[here] = ended <= _SELDOM * (ended + went_on)
    return sure | (sure.sum() < 2 * FEWEST_CASES)


class _Matcher:
    """Like prefixes end in the same activity, at the same stage of it, and are about as long."""

    def __init__(
        self, events: pl.DataFrame, time: Seconds, finished: np.ndarray, random: np.random.Generator
    ) -> None:
        self._finished = finished
        lengths, lifecycle = prefix_lengths(events), lifecycle_column(events.columns)
        self._case, self._time, self._random = np.cumsum(lengths == 1), time, random
        like = events.select(ACTIVITY, *filter(None, [lifecycle]))
        like = pl.DataFrame(
            [*like, pl.Series("length class", (4 * np.log2(lengths)).astype(np.int64))]
        )
        self._strata = like.hash_rows().to_numpy()

    def compare(
        self, reason: str, rows: Rows, settled: Bool[np.ndarray, " events"], lasted: Seconds
    ) -> _Comparison:
        """`settled` rows could have been filled in since. Each row `lasted` so long as open."""
        time, strata = self._time, self._strata
        now = time.max(initial=0)
        like = {key: np.flatnonzero(strata == key) for key in np.unique(strata[rows])}
        lasting = {key: lasted[each] for key, each in like.items()}
        past = {key: each[settled[each]] for key, each in like.items()}
        past = {key: each[np.argsort(time[each], kind="stable")] for key, each in past.items()}
        times = {key: time[each] for key, each in past.items()}

        def risk_set(row: int) -> Rows:
            key = strata[row]
            members = np.flatnonzero(lasting[key] >= now - time[row])
            return like[key][self._random.choice(members, min(len(members), 3 * CONTROLS), False)]

        def any_time(row: int) -> Rows:
            members = past[strata[row]]
            return self._random.choice(members, min(len(members), CONTROLS), False)

        def nearest(row: int) -> Rows:
            middle = np.searchsorted(times[strata[row]], time[row])
            near = past[strata[row]][max(middle - _CANDIDATES, 0) : middle + _CANDIDATES]
            return near[np.argsort(np.abs(time[near] - time[row]), kind="stable")]

        # Slow cases are scarce: if none served twice, quick ones would take their place.
        as_slow = self._sets(rows, map(risk_set, rows), reuse=True)
        as_recent = self._sets(rows, map(nearest, rows), reuse=False)
        later = np.where(time[as_recent] >= time[rows, None], as_recent, -1)
        over_time = self._sets(rows, map(any_time, rows), reuse=True)
        controls = over_time[:, 1:]
        longest_first = np.argsort(np.where(controls >= 0, -lasted[controls], np.inf), axis=1)
        by_duration = np.take_along_axis(controls, longest_first, axis=1)
        for key, members in past.items():
            newest = members[self._finished[members]][::-1][: (strata[rows] == key).sum()]
            over_time[np.flatnonzero(strata[rows] == key)[: len(newest)], 0] = newest
        over_time[over_time[:, 0] == rows, 0] = -1
        is_settled = (settled | self._finished)[as_slow] | (as_slow == rows[:, None])
        of_settled = np.where(is_settled, as_slow, -1)
        return _Comparison(reason, as_slow, of_settled, as_recent, later, over_time, by_duration)

    def _sets(self, rows: Rows, ranked: Iterator[Rows], reuse: bool) -> Sets:
        """The first candidates of other cases, one a case."""
        sets, used = np.full((len(rows), 1 + CONTROLS), -1), np.zeros(len(self._case) + 1, bool)
        for members, row, candidates in zip(sets, rows, ranked, strict=True):
            cases = self._case[candidates]
            free = np.flatnonzero(~used[cases] & (cases != self._case[row]))[: 10 * CONTROLS]
            free = free[np.sort(np.unique(cases[free], return_index=True)[1])][:CONTROLS]
            used[cases[free]] = not reuse
            members[: 1 + len(free)] = [row, *candidates[free]]
        return sets
