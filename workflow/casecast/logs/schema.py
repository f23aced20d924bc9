"""The event table: one row an event, the events of a case together and in order."""

CASE = "case:concept:name"
ACTIVITY = "concept:name"
TIME = "time:timestamp"
"""UTC, in microseconds. Null throughout in a log without times."""
OFFSET = "time:offset"
"""Seconds by which the local clock was ahead of UTC."""

STANDARD = (CASE, ACTIVITY, TIME, OFFSET)
"""The first columns. All that follow are attributes."""

IN_PROGRESS = "time:in_progress"
"""An attribute that is "true" on a step with a start and no end yet, which is dated at its start.

Only a log with such steps has it.
"""

END = "[END]"
"""What follows the last event of a finished case."""
