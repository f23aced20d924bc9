"""Reading XES into a table, against pm4py's Python importers and r4pm."""

import resource
from collections.abc import Callable, Iterator, Sized
from functools import partial

from benchmarks.harness import Row, Setup, Task, timed
from benchmarks.logs import paper_logs

TOOLS = ["casecast", "pm4py chunk_regex", "pm4py iterparse", "r4pm"]


def tasks(setup: Setup) -> Iterator[Task]:
    for log, entry in paper_logs(setup).items():
        for tool in TOOLS:
            yield Task(log, tool, partial(_read, entry["path"], tool))


def _read(path: str, tool: str) -> list[Row]:
    read = _reader(tool)
    imported = _peak_mb()
    try:
        events, seconds = timed(read, path)
    except Exception as error:
        if tool == "casecast":
            raise
        return [{"work": "read", "tool": tool, "fails with": type(error).__name__}]
    memory = {"peak MB": _peak_mb(), "of which imports": imported}
    return [{"work": "read", "tool": tool, "seconds": seconds, **memory, "events": len(events)}]


def _reader(tool: str) -> Callable[[str], Sized]:
    match tool.split():
        case ["pm4py", variant]:
            import pm4py

            return partial(pm4py.read_xes, variant=variant, show_progress_bar=False)
        case ["r4pm"]:
            import r4pm

            return lambda path: r4pm.df.import_xes(path)[0]
        case _:
            from casecast.logs.read import read_log

            return lambda path: read_log(path).events


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
