"""Whether a backtest gives reason to trust each kind of forecast, in plain words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from casecast.evaluation.scores import mean
from casecast.forecast.backtest import Backtest
from casecast.forecast.manifest import Figure
from casecast.forecast.quality import figures
from casecast.messages import duration

TRUST, CARE, DISTRUST, UNKNOWN = "Trust it", "Use with care", "Do not trust it", "Cannot tell"
FEWEST_FORECASTS = 30
BEHIND, FAR_BEHIND = 0.05, 0.15
"""By how much merit, from 0 to 1, the rule must lead before it costs trust."""
MISCALIBRATED = 0.1


@dataclass(frozen=True)
class Verdict:
    question: str
    columns: str
    advice: str
    reasons: list[str]


@dataclass(frozen=True)
class _Kind:
    question: str
    columns: str
    finding: str
    merit: Callable[[float], float] = float
    """Turns the figure into a number of at most 1, where higher is better."""
    poor: float = 0.4
    good: float = 0.7
    unknown: str = "still_open"
    """Marks the rows whose truth is partly estimated."""
    doubt: str | None = None


def verdicts(found: Backtest) -> list[Verdict]:
    measured = figures(found)
    judged = [_judge(kind, measured[key], found.model) for key, kind in _kinds(found, measured)]
    why = "The model gives no chance of it, or it came for all of these cases or for none."
    return judged + [
        Verdict(f"Will {name} still occur?", f"chance_{name}", UNKNOWN, [why])
        for name in found.outcomes
        if f"auc_{name}" not in measured
    ]


def _kinds(found: Backtest, measured: dict[str, Figure]) -> Iterator[tuple[str, _Kind]]:
    def average(column: str) -> float:
        return found.model.select(mean(pl.col(column))).item()

    for key, figure in measured.items():
        ours, theirs = figure.model, figure.baseline
        match key:
            case "accuracy":
                finding = f"It was right {ours:.0%} of the time, and the rule {theirs:.0%}."
                kind = _Kind("What happens next?", "next_activity", finding, unknown="waiting")
            case "similarity":
                finding = f"About {ours:.0%} of its steps matched, and {theirs:.0%} of the rule's."
                kind = _Kind("Which way will the case go?", "continuation", finding)
            case "next_time_error":
                finding, merit = _error(figure, average("actual_next_days"))
                kind = _Kind(
                    "When is the next event?", "next_due", finding, merit, 0.2, 0.5, "waiting"
                )
            case "remaining_time_error":
                finding, merit = _error(figure, average("actual_remaining_days"))
                kind = _Kind("When will the case end?", "remaining_days", finding, merit, 0.2, 0.5)
            case "coverage":
                finding = (
                    f"The range should hold 80% of the cases. It held {ours:.0%}, and the rule's "
                    f"{theirs:.0%}."
                )
                question, columns = "How early or late may it end?", "remaining_days_low, _high"
                kind = _Kind(question, columns, finding, lambda x: 1 - abs(x - 0.8), 0.8, 0.9)
            case _:
                name = key.removeprefix("auc_")
                said, share = average(f"chance_{name}"), average(f"occurred_{name}")
                finding = (
                    f"Of a case where it came and one where it did not, the first had the higher "
                    f"chance {ours:.0%} of the time, and under the rule {theirs:.0%}. "
                    "Guessing gives 50%."
                )
                off = abs(said - share) > MISCALIBRATED
                doubt = (
                    f"Its chances averaged {said:.0%}, but it came for {share:.0%}."
                    if off
                    else None
                )
                question = f"Will {name} still occur?"
                kind = _Kind(question, f"chance_{name}", finding, float, 0.6, 0.75, doubt=doubt)
        yield key, kind


def _error(figure: Figure, real: float) -> tuple[str, Callable[[float], float]]:
    """An error as large as the real time itself has no merit: answering "now" gives that."""
    finding = (
        f"It was off by {duration(figure.model)} on average, and the rule by "
        f"{duration(figure.baseline)}. The real time averaged {duration(real)}."
    )
    return finding, lambda error: 1 - error / max(real, 1e-9)


def _judge(kind: _Kind, figure: Figure, scored: pl.DataFrame) -> Verdict:
    merit, behind = kind.merit(figure.model), kind.merit(figure.baseline) - kind.merit(figure.model)
    unknown = (
        scored.with_columns(waiting=~pl.col("went_on")).select(mean(pl.col(kind.unknown))).item()
    )
    doubts = [kind.doubt] if kind.doubt else []
    if behind > BEHIND:
        doubts.append("The simple rule did better.")
    if unknown > 0.5:
        doubts.append(
            f"For {unknown:.0%} of the cases the log ends too soon, so this is an estimate."
        )
    if figure.prefixes < FEWEST_FORECASTS:
        advice, doubts = UNKNOWN, [f"Only {figure.prefixes} forecasts could be checked."]
    elif merit < kind.poor or behind > FAR_BEHIND:
        advice = DISTRUST
    else:
        advice = TRUST if merit >= kind.good and not doubts else CARE
    return Verdict(kind.question, kind.columns, advice, [kind.finding, *doubts])
