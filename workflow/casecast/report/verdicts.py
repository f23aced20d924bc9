"""Whether a backtest gives reason to trust each kind of forecast, in plain words."""

from dataclasses import dataclass

import polars as pl

from casecast.evaluation.scores import mean, rarer_side
from casecast.forecast.backtest import Backtest
from casecast.forecast.manifest import Figure
from casecast.forecast.quality import figures
from casecast.messages import duration

TRUST, CARE, DISTRUST, UNKNOWN = "Trust it", "Use with care", "Do not trust it", "Cannot tell"
FEWEST_CASES, FEWEST_OUTCOMES = 30, 10
ESTIMATED, MOSTLY_ESTIMATED = 0.5, 0.8
"""The shares of estimated truth past which a forecast is not trusted, and is not judged."""
BEHIND, FAR_BEHIND = 0.05, 0.15
"""The rule's lead in skill past which a forecast needs care, and is not to be trusted."""
MISCALIBRATED = 0.1

_ERROR = "It was off by {ours} on average, and the rule by {rule}. The time itself averaged {real}."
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
"""For each figure: the user's question, its columns, the skills that count as poor and as good, and
the sentence that reports it."""


@dataclass(frozen=True)
class Verdict:
    question: str
    columns: str
    advice: str
    reasons: list[str]


def verdicts(found: Backtest) -> list[Verdict]:
    judged = (_judge(key, figure, found.model) for key, figure in figures(found).items())
    return [_judge_running(found), *judged]


def _judge_running(found: Backtest) -> Verdict:
    """By its F1 score. A case that is still waiting counts as neither right nor wrong."""
    went_on, running = found.forecasts["went_on"], found.forecasts["running"]
    right, missed = int((running & went_on).sum()), int((~running & went_on).sum())
    ended = int((running & ~went_on & ~found.forecasts["still_open"]).sum())
    reasons = [
        f"Over all dates, a case that it took as running went on {right:,} times and had ended "
        f"{ended:,} times. A case that it took as finished went on {missed:,} times."
    ]
    f1 = 2 * right / max(2 * right + missed + ended, 1)
    advice = TRUST if f1 >= 0.9 else CARE if f1 >= 0.7 else DISTRUST
    if found.forecasts.filter("went_on")["case"].n_unique() < FEWEST_CASES:
        advice = UNKNOWN
    elif advice != TRUST and not found.settings.end_activities:
        reasons.append("If you know which activities finish a case, name them: `--end-activities`.")
    return Verdict("Is the case still running?", "running", advice, reasons)


def _judge(key: str, figure: Figure, scored: pl.DataFrame) -> Verdict:
    def average(values: pl.Expr) -> float:
        return scored.select(mean(values)).item()

    outcome = key.removeprefix("auc_") if key.startswith("auc_") else None
    (question, columns, poor, good), finding = _KINDS["auc" if outcome else key]
    pair, real, caveats = (figure.model, figure.baseline), 0.0, []
    of_next_event = key in ("accuracy", "next_time_error")
    # Skill is at most 1. An error as large as the real time has none, as "now" would give that.
    if figure.unit == "days":
        real = average(pl.col("actual_next_days" if of_next_event else "actual_remaining_days"))
        skill, rules = (1 - error / max(real, 1e-9) for error in pair)
    else:
        skill, rules = (1 - abs(value - 0.8) if key == "coverage" else value for value in pair)
    ours, rule = (duration(value) if figure.unit == "days" else f"{value:.0%}" for value in pair)

    if skill < good:
        caveats.append("That is too poor to act on." if skill < poor else "That is a rough guide.")
    if rules - skill > BEHIND:
        caveats.append("The simple rule did better: `--learner rule` gives its forecasts.")
    if (
        censored := average(~pl.col("went_on") if of_next_event else pl.col("still_open"))
    ) > ESTIMATED:
        caveats.append(
            f"For {censored:.0%} of the cases the truth is not yet in the log, and is estimated."
        )
    if outcome:
        said, came = (average(pl.col(f"{side}_{outcome}")) for side in ("chance", "occurred"))
        if abs(said - came) > MISCALIBRATED:
            caveats.append(f"Its chances averaged {said:.0%}, but it came for {came:.0%}.")

    advice = DISTRUST if skill < poor or rules - skill > FAR_BEHIND else CARE if caveats else TRUST
    if (seen := scored.filter("went_on")["case"].n_unique()) < FEWEST_CASES:
        advice, caveats = UNKNOWN, [f"Too few cases were seen to go on: {seen}."]
    elif average(~pl.col("went_on")) > MOSTLY_ESTIMATED:
        advice = UNKNOWN
        caveats = ["But most of these cases have not moved since, and may have been abandoned."]
    elif outcome and rarer_side(scored, outcome) < FEWEST_OUTCOMES:
        advice, caveats = UNKNOWN, ["It came too seldom, or too nearly always, to check."]
    reasons = [finding.format(ours=ours, rule=rule, real=duration(real)), *caveats]
    question, columns = (text.format(outcome=outcome) for text in (question, columns))
    return Verdict(question, columns, advice, reasons)
