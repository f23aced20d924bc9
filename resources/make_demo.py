"""Write demo.xes.gz, the simulated log of the default study."""

from pathlib import Path

from casecast.logs.formats.export import write_xes
from casecast.logs.simulate import DEMO_CASES, DEMO_SEED, best_accuracy, simulate

events = simulate(DEMO_CASES, DEMO_SEED)
write_xes(events, Path(__file__).with_name("demo.xes.gz"))
print(f"{events.height} events; the best possible accuracy is {best_accuracy(events):.1%}")
