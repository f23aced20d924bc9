"""Refusing an export, or settings, from which a model would learn something false."""

import numpy as np
import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import ROW_FOR_EACH_CASE, setting
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.messages import counted, quoted
from casecast.settings import Completion
from casecast.snapshots.prefixes import last_rows, prefix_lengths, seconds
from casecast.snapshots.running.status import require_values
from casecast.snapshots.snapshot import Snapshot
from casecast.snapshots.splits import TooLittleDataError

_FEWEST_TO_JUDGE = 30
_LONG_WAIT = 0.9
_LONG_IDLE = 1 / 3


def check_settings(events: pl.DataFrame, completion: Completion, outcomes: list[str]) -> None:
    """Check them against a whole export. A past snapshot may well lack their activities."""
    known = events[ACTIVITY].unique().sort().to_list()
    for key, names in {"end_activities": completion.end_activities, "outcomes": outcomes}.items():
        if unknown := [name for name in names or [] if name not in known]:
            raise CasecastError(
                f"The setting `{key}` names {quoted(unknown)}, which the log does not have. "
                f"Its activities are {quoted(known)}."
            )
    if "running" in outcomes:
        raise CasecastError(
            "An outcome cannot be called 'running', because the column `chance_running` is the "
            "chance that a case goes on. Give that activity another name in the log."
        )
    if isinstance(completion.running, dict):
        require_values(events, completion.running)


def require_history(snapshot: Snapshot) -> None:
    """A model needs to have seen cases go on, and cases end."""
    cases = snapshot.events[CASE].n_unique()
    if cases == snapshot.events.height:
        raise TooLittleDataError(
            "Every case has one event, so there is no next step to learn from. "
            f"{ROW_FOR_EACH_CASE} Otherwise check {setting('case')}."
        )
    if len(snapshot.running) == cases:
        raise TooLittleDataError(
            f"There is no ending to learn from: all of the log's {counted(cases, 'case')} are "
            "running. Export finished cases too, or check "
            f"{setting('end_activities')} and {setting('running')}."
        )
    if (
        snapshot.stated is None
        and not snapshot.end_rule.end_activities
        and _all_may_be_open(snapshot)
    ):
        raise TooLittleDataError(
            "There is no ending to learn from: hardly a case has been idle for longer than a step "
            "may take, so all may be open. Export finished cases too. If the log has some, say "
            f"which with {setting('end_activities')} or {setting('running')}."
        )


def _all_may_be_open(snapshot: Snapshot) -> bool:
    """Finished cases stay idle for ever. Those that only seem so have been for an ordinary wait."""
    events, lasts = snapshot.events, last_rows(snapshot.events)
    if snapshot.as_of is None or len(lasts) < _FEWEST_TO_JUDGE:
        return False
    time = seconds(events[TIME])
    waits = np.diff(time)[prefix_lengths(events)[1:] > 1]
    idle = snapshot.as_of.timestamp() - time[lasts[~snapshot.is_running]]
    if not (waits > 0).any():
        return False
    return bool(np.mean(~(idle <= np.quantile(waits[waits > 0], _LONG_WAIT))) < _LONG_IDLE)
