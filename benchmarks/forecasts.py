"""The forecasts for open cases at two past dates, and what `fit` claimed for them on those days.

CASECAST_LOGS=/data/logs python -m benchmarks.forecasts [BPIC12 Helpdesk ...]
"""

import os
import sys
from pathlib import Path

import polars as pl

import casecast
from casecast.forecast.quality import FIGURES
from casecast.logs.schema import TIME

LOGS = {
    "BPIC12": "BPI_Challenge_2012.xes.gz",
    "BPIC13": "BPI_Challenge_2013_incidents.xes.gz",
    "BPIC15_2": "BPIC15_2.xes.gz",
    "Billing": "Hospital_Billing.csv.gz",
    "Helpdesk": "Helpdesk.xes.gz",
    "Payments": "BPIC20_RequestForPayment.xes.gz",
    "Production": "Production.csv.gz",
    "RoadTraffic": "Road_Traffic_Fines.xes.gz",
    "Sepsis": "Sepsis.xes.gz",
}
SHARES = (0.45, 0.7)
"""The dates are those by which these shares of a log's events had occurred."""


def measure(path: Path) -> pl.DataFrame:
    """For each figure, the mean over the dates of the claim, the model's and the rule's."""
    events = casecast.read_log(path)
    dates = [events[TIME].sort()[int(share * events.height)] for share in SHARES]
    claims = pl.concat(casecast.fit(events.filter(pl.col(TIME) <= date)).quality for date in dates)
    real = casecast.backtest(events, dates).group_by("figure").agg(pl.mean("model", "baseline"))
    return real.join(claims.group_by("figure").agg(claimed=pl.mean("model")), on="figure")


if __name__ == "__main__":
    print("log", *(f"{key}: model / rule (claimed)" for key in FIGURES), sep=" | ")
    for log in sys.argv[1:] or LOGS:
        found = measure(Path(os.environ["CASECAST_LOGS"], LOGS[log])).rows_by_key(
            "figure", unique=True
        )
        cells = ("{:.3g} / {:.3g} ({:.3g})".format(*found[name]) for name, _ in FIGURES.values())
        print(log, *cells, sep=" | ", flush=True)
