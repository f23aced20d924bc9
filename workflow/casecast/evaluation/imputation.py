"""Estimating what the log does not yet say about a case.

A case's last event is a wait that the export cut short. Dropping the cases that are still open
would keep only the quick ones, and ending them with the log would give about half the real error.
So the rest of each case is drawn several times, and the draws share its weight: Kaplan-Meier
multiple imputation. A draw picks a donor, which is an event of the same activity that was followed
after a longer wait, and copies what the donor's case did from there. That case's last event is
censored in turn, so it may draw again. A running case always goes on; any other does so as often
as cases did after so long a silence.
"""

import numpy as np
import polars as pl

from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.network.blocks import ranges
from casecast.snapshots.prefixes import Rows, Seconds, last_rows, seconds
from casecast.snapshots.running.cure_model import TAIL_DAMPING
from casecast.snapshots.snapshot import Snapshot

DRAWS, MOST_DRAWS_OF_A_CASE = 5_000, 50
MOST_DONORS = 20
UNKNOWN = "[UNKNOWN]"
"""The next step after an activity that nothing has ever followed. No forecast gets it right."""


class Imputer:
    def __init__(self, snapshot: Snapshot) -> None:
        events, self._lasts = snapshot.events, last_rows(snapshot.events)
        self._events, self._time = events, seconds(events[TIME])
        self._now = snapshot.as_of.timestamp() if snapshot.as_of else np.nan
        self._last = self._lasts.repeat(np.diff(self._lasts, prepend=-1))
        self._running = events[CASE].is_in(snapshot.running.implode()).to_numpy()
        self._censored = self._last == np.arange(events.height)
        self._wait = np.where(self._censored, self._now, np.roll(self._time, -1)) - self._time
        self._activity = events[ACTIVITY].rank("dense").to_numpy()
        if snapshot.as_of:
            # Waits without times, or from before a delayed entry, are set apart as activity 0.
            unfit = np.isnan(self._time) | (
                (self._time < seconds(snapshot.entries)) & ~self._censored
            )
            self._activity = self._activity * ~unfit

        # Each activity's waits in rising order, and their cumulative hazard (Nelson-Aalen).
        self._order = np.lexsort((self._censored, self._wait, self._activity))
        self._place = self._order.argsort()
        activity, censored = self._activity[self._order], self._censored[self._order]
        self._end = np.searchsorted(activity, activity, side="right")
        at_risk = self._end - np.arange(events.height)
        damping = TAIL_DAMPING * np.bincount(activity, censored)[activity]
        self._hazard = np.cumsum(~censored / (at_risk + damping))

    def futures(self, cases: pl.Series, seed: int) -> pl.DataFrame:
        """A row for each draw: its `steps`, the times of their first and last, and its `weight`."""
        random = np.random.default_rng(seed)
        rows = self._lasts[self._events[CASE][self._lasts].is_in(cases.implode()).to_numpy()]
        draws = int(np.clip(DRAWS // max(len(rows), 1), 1, MOST_DRAWS_OF_A_CASE))
        rows = rows.repeat(draws)
        table = pl.DataFrame({"case": self._events[CASE][rows]}).with_row_index("draw")

        # A donor's times are moved by `shift`, to follow on from the case that copies them.
        draw, shift, drawn = np.arange(len(rows)), np.zeros(len(rows)), []
        for _ in range(MOST_DONORS):
            goes_on, donors, wait = self._draw(rows, random)
            draw, donors, due = (
                draw[goes_on],
                donors[goes_on],
                (self._time[rows] + shift + wait)[goes_on],
            )
            known, shift = donors >= 0, due - self._time[donors + 1]
            sizes = np.where(known, self._last[donors] - donors, 1)
            copied = ranges(donors + 1, sizes)
            steps = self._events[ACTIVITY][copied].set(pl.Series(~known.repeat(sizes)), UNKNOWN)
            times = self._time[copied] + shift.repeat(sizes)
            drawn.append(
                pl.DataFrame(
                    {"draw": draw.repeat(sizes), "step": steps, "time": times}, nan_to_null=True
                )
            )
            draw, shift, rows = draw[known], shift[known], self._last[donors[known]]
        paths = (
            pl.concat(drawn)
            .group_by(pl.col("draw").cast(pl.UInt32))
            .agg(steps="step", next_time=pl.first("time"), end_time=pl.last("time"))
        )
        joined = table.join(paths, on="draw", how="left", maintain_order="left")
        return joined.drop("draw").with_columns(weight=1 / draws)

    def _draw(self, rows: Rows, random: np.random.Generator) -> tuple[np.ndarray, Rows, Seconds]:
        """After each last event: whether its case goes on, a donor or -1, and the whole wait.

        A wait ends once its cumulative hazard has grown by an exponential amount, `more`. The donor
        is the completed wait at which that happens. If `more` exceeds the hazard that is `left`,
        the case never goes on, so for a running case it is drawn from below that.
        """
        place, running = self._place[rows], self._running[rows]
        so_far = self._hazard[place]
        left = self._hazard[self._end[place] - 1] - so_far
        more = -np.log1p(-random.random(len(rows)) * np.where(running, -np.expm1(-left), 1))
        # A case that has waited longer than any donor takes the slowest one's steps, later still.
        beyond_all = left == 0
        found = np.searchsorted(self._hazard, so_far + np.minimum(more, left))
        donors = self._order[np.minimum(found, self._end[place] - 1)]
        longer = self._wait[rows] * (1 + random.exponential(0.5, len(rows)))
        usable = (self._activity[donors] == self._activity[rows]) & ~self._censored[donors]
        waits = np.where(beyond_all, longer, self._wait[donors])
        return running | (more < left), np.where(usable, donors, -1), waits
