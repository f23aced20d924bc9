"""Time casecast and its peers, and print the medians as Markdown tables."""

import argparse
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks import clustering, overhead, reading, response, scale, training, width
from benchmarks.harness import Setup, Task, in_fresh_process
from benchmarks.results import Results

PARTS = {
    "training": training.tasks,
    "prefixes": training.prefix_tasks,
    "clustering": clustering.tasks,
    "reading": reading.tasks,
    "overhead": overhead.tasks,
    "response": response.tasks,
    "scale": scale.tasks,
    "width": width.tasks,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    flag = parser.add_argument
    flag("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    flag("--logs", nargs="+", metavar="NAME", help="only these logs, as the tables name them")
    flag("--repeats", type=int, default=3, help="runs of each measurement; 3 by default")
    flag("--budget", type=float, help="repeat no measurement that has used this many seconds")
    flag("--device", choices=["cpu", "gpu"], default="cpu", help="where networks train")
    flag("--core", type=int, help="the core to run on; the first by default")
    flag("--tiny", action="store_true", help="check that all runs, on small simulated logs")
    flag(
        "--output",
        type=Path,
        default=Path("results", time.strftime("benchmarks-%Y%m%d-%H%M%S.jsonl")),
        help="where each run is appended; runs that it already holds are not done again",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if arguments.core not in {None, *os.sched_getaffinity(0)}:
        parser.error(f"--core must be one of {sorted(os.sched_getaffinity(0))}")
    needs_logs = not arguments.tiny and arguments.parts != ["scale"]
    if needs_logs and not os.environ.get("CASECAST_LOGS"):
        parser.error("set CASECAST_LOGS to the folder of the logs, or pass --tiny")
    return arguments


def measure(
    part: str, tasks: list[Task], setup: Setup, arguments: argparse.Namespace, results: Results
) -> bool:
    """Run the tasks in turns, so that a slow spell of the machine falls on every tool alike."""
    failed = set()
    for repeat in range(arguments.repeats):
        for task in tasks:
            name = f"{part}: {task.log}, {task.name} ({setup.device})"
            spent = results.seconds_of(name)
            over_budget = spent and arguments.budget is not None and sum(spent) >= arguments.budget
            if len(spent) > repeat or over_budget or name in failed:
                continue
            print(f"{name}, run {repeat + 1}", file=sys.stderr)
            start = time.perf_counter()
            try:
                rows = in_fresh_process(task.measure, setup.cores[: task.cores])
            except Exception:
                traceback.print_exc()
                failed.add(name)
            else:
                results.add(name, time.perf_counter() - start, part, task.log, setup.device, rows)
    return not failed


def main() -> int:
    arguments = parse_arguments()
    results, succeeded = Results(arguments.output.absolute()), True
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(
            folder=Path(os.environ.get("CASECAST_LOGS", "")).absolute(),
            only=arguments.logs,
            scratch=Path(scratch),
            cores=sorted(os.sched_getaffinity(0), key=lambda core: core != arguments.core),
            device=arguments.device,
            tiny=arguments.tiny,
        )
        for part in arguments.parts or PARTS:
            tasks = list(PARTS[part](setup)) if arguments.repeats else []
            succeeded &= measure(part, tasks, setup, arguments, results)
            print(f"\n## {part}\n\n{results.table(part, setup.device)}", flush=True)
    print(f"\nEvery run is in {arguments.output}", file=sys.stderr)
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
