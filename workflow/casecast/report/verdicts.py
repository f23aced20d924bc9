"""Whether a backtest gives reason to trust each kind of forecast, in plain words."""

from dataclasses import dataclass

import polars as pl

from casecast.evaluation.scores import mean, rarer_side
from casecast.forecast.backtest import Backtest
from casecast.forecast.manifest import Figure
from casecast.forecast.quality import figures
from casecast.messages import duration

TRUST, CARE, DISTRUST, UNKNOWN = "Trust it", "Use with care", "Do not trust it", "Cannot tell"
FEWEST_FORECASTS, FEWEST_OUTCOMES = 30, 10
BEHIND, FAR_BEHIND = 0.05, 0.15
"""By how much merit the rule must lead before that costs trust, and before it costs all."""
MISCALIBRATED = 0.1

_ERROR = "It was off by {ours} on average, and the rule by {rule}. The real time averaged {real}."
_KINDS = {
    "accuracy": (
        ("What happens next?", "next_activity", 0.4, 0.7),
        "It was right {ours} of the time, and the rule {rule}.",
    ),
    "similarity": (
        ("Which way will the case go?", "continuation", 0.4, 0.7),
        "About {ours} of its steps matched, and {rule} of the rule's.",
    ),
    "next_time_error": (("When is the next event?", "next_due", 0.2, 0.5), _ERROR),
    "remaining_time_error": (("When will the case end?", "remaining_days", 0.2, 0.5), _ERROR),
    "coverage": (
        ("How early or late may it end?", "remaining_days_low, _high", 0.8, 0.9),
        "The range should hold 80% of the cases. It held {ours}, and the rule's {rule}.",
    ),
    "auc": (
        ("Will {outcome} still occur?", "chance_{outcome}", 0.6, 0.75),
        "Of a case where it came and one where it did not, the first had the higher chance {ours} "
        "of the time, and under the rule {rule}. Guessing gives 50%.",
    ),
}
"""For each figure: its question and columns, the merit that is poor and good, and its finding."""


@dataclass(frozen=True)
class Verdict:
    question: str
    columns: str
    advice: str
    reasons: list[str]


def verdicts(found: Backtest) -> list[Verdict]:
    return [_judge(key, figure, found.model) for key, figure in figures(found).items()]


def _judge(key: str, figure: Figure, scored: pl.DataFrame) -> Verdict:
    def average(values: pl.Expr) -> float:
        return scored.select(mean(values)).item()

    outcome = key.removeprefix("auc_") if key.startswith("auc_") else None
    (question, columns, poor, good), finding = _KINDS["auc" if outcome else key]
    pair, real, doubts = (figure.model, figure.baseline), 0.0, []
    of_next_event = key in ("accuracy", "next_time_error")
    # Merit is at most 1. An error as large as the real time has none, as "now" would give that.
    if figure.unit == "days":
        real = average(pl.col("actual_next_days" if of_next_event else "actual_remaining_days"))
        merit, rules = (1 - error / max(real, 1e-9) for error in pair)
    else:
        merit, rules = (1 - abs(value - 0.8) if key == "coverage" else value for value in pair)
    ours, rule = (duration(value) if figure.unit == "days" else f"{value:.0%}" for value in pair)

    if merit < good:
        doubts.append("That is too poor to act on." if merit < poor else "That is a rough guide.")
    if rules - merit > BEHIND:
        doubts.append("The simple rule did better.")
    if (censored := average(~pl.col("went_on") if of_next_event else pl.col("still_open"))) > 0.5:
        doubts.append(f"The log ends too soon for {censored:.0%} of them, so this is an estimate.")
    if outcome:
        said, came = (average(pl.col(f"{side}_{outcome}")) for side in ("chance", "occurred"))
        if abs(said - came) > MISCALIBRATED:
            doubts.append(f"Its chances averaged {said:.0%}, but it came for {came:.0%}.")

    advice = DISTRUST if merit < poor or rules - merit > FAR_BEHIND else CARE if doubts else TRUST
    if figure.prefixes < FEWEST_FORECASTS:
        advice, doubts = UNKNOWN, [f"Too few forecasts could be checked: {figure.prefixes}."]
    elif outcome and rarer_side(scored, outcome) < FEWEST_OUTCOMES:
        advice, doubts = UNKNOWN, ["It came too seldom, or too nearly always, to check."]
    reasons = [finding.format(ours=ours, rule=rule, real=duration(real)), *doubts]
    question, columns = (text.format(outcome=outcome) for text in (question, columns))
    return Verdict(question, columns, advice, reasons)
