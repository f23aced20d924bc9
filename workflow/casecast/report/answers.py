"""What a study found on one log: which models to compare, and what their differences mean."""

from dataclasses import dataclass

import polars as pl

from casecast.evaluation.resampling import Difference, paired_difference
from casecast.evaluation.summary import recommend, summarise
from casecast.report.results import LogResults, Score


@dataclass(frozen=True)
class Comparison:
    first: Score
    second: Score
    difference: Difference

    @property
    def verdict(self) -> str:
        if self.difference.interval is None:
            return "too few cases"
        if not self.difference.beyond_noise:
            return "within noise"
        return "better" if self.difference.estimate > 0 else "worse"


@dataclass(frozen=True)
class Answer:
    """Every model named here was picked on validation cases, so its test accuracy is fair."""

    scores: list[Score]
    chosen: Score
    """The network that did best."""
    recommended: Score
    comparisons: dict[str, Comparison]
    """By the question that each answers. One that the study cannot answer is absent."""

    @property
    def landmarks(self) -> list[Score]:
        """The few models that tell the story."""
        names = ("n-gram", "None", self.chosen.name, self.recommended.name)
        return [score for score in self.scores if score.name in names]

    def scale(self, difference: float) -> float:
        """Where a difference lies, from 0 to 1, on an axis that holds zero and every interval."""
        drawn = (comparison.difference for comparison in self.comparisons.values())
        ends = [end for each in drawn for end in each.interval or (each.estimate,)]
        low, high = min(-0.005, *ends), max(0.005, *ends)
        return (difference - low) / (high - low)


def answer(log: LogResults, runs: pl.DataFrame, seed: int) -> Answer:
    scores = Score.all_of(summarise(runs))
    # A feature set with no attribute to use is None under another name, and proves nothing.
    needs = {"Clust": "selected", "Raw": "selected", "Both": "selected", "Guided": "usable"}
    empty = {family for family, use in needs.items() if not log.attributes[use].any()}

    def best(*families: str) -> Score | None:
        members = (score for score in scores if score.family in {*families} - empty)
        return max(members, key=lambda score: score.validation_accuracy, default=None)

    chosen = next(score for score in scores if score.best_on_validation)
    networks = {score.name: score for score in scores if score.is_network}
    recommended = networks[recommend(runs)]
    pairs = {
        "n-gram": (chosen, best("n-gram")),
        "boosting": (chosen, best("boosting")),
        "attributes": (best(*needs), best("None")),
        "everything": (best("Full"), best("None")),
        "clusters": (best("Clust"), best("None")),
        "raw": (best("Clust"), best("Raw")),
        "guidance": (best("Guided"), best("Clust")),
        "saving": (recommended, chosen),
    }
    comparisons = {
        question: Comparison(
            first,
            second,
            paired_difference(log.predictions_of(first), log.predictions_of(second), seed),
        )
        for question, (first, second) in pairs.items()
        if first and second and first != second
    }
    return Answer(scores, chosen, recommended, comparisons)
