"""How much of a network's accuracy each attribute is worth."""

import numpy as np
import polars as pl

from casecast.evaluation.resampling import paired_difference
from casecast.evaluation.runs import predict_scored
from casecast.learners.network import NetworkPredictor
from casecast.logs.schema import ACTIVITY
from casecast.snapshots.splits import Fold

BUDGET = 300_000
"""About the most events that pass through the network, over all attributes."""

_SCHEMA = {"attribute": pl.String, "worth": pl.Float64, "low": pl.Float64, "high": pl.Float64}


def attribute_worth(fold: Fold, predictor: NetworkPredictor, seed: int) -> pl.DataFrame:
    """The test accuracy lost when one attribute is shuffled, with a 95% interval, largest first."""
    encoder, clusters = predictor.encoder, predictor.clusters
    of_events = list(dict.fromkeys(encoder.attributes + (clusters.attributes if clusters else [])))
    names = of_events + encoder.case_attributes
    random = np.random.default_rng(seed)
    test = _some_cases(fold.part("test"), BUDGET // (len(names) + 1), random)
    scored = test.prefixes.filter("scored").select("case", "length", fold=0)

    labels = predictor.targets.labels(test)[test.scored]

    def predictions(events: pl.DataFrame) -> pl.DataFrame:
        found = predict_scored(predictor, Fold(events, test.prefixes))
        return scored.with_columns(correct=found.argmax(axis=1) == labels)

    intact = predictions(test.events)
    rows = []
    for name in names:
        donors = (_other_events if name in of_events else _other_cases)(test, random)
        shuffled = test.events.with_columns(test.events[name].gather(donors))
        loss = paired_difference(intact, predictions(shuffled), seed)
        rows.append((name, loss.estimate, *(loss.interval or (None, None))))
    worth = pl.DataFrame(rows, _SCHEMA, orient="row")
    return worth.sort("worth", descending=True, maintain_order=True).with_columns(
        features=pl.lit(encoder.features.name)
    )


def _some_cases(test: Fold, events: int, random: np.random.Generator) -> Fold:
    """Whole cases with something to score, drawn until they hold this many events."""
    cases = test.prefixes.group_by("case", maintain_order=True).agg(pl.len(), pl.any("scored"))
    cases = cases.filter("scored")
    drawn = cases[random.permutation(cases.height)]
    drawn = drawn.filter(pl.col("len").cum_sum() - pl.col("len") < events)
    kept = test.prefixes["case"].is_in(drawn["case"].implode())
    return Fold(test.events.filter(kept), test.prefixes.filter(kept))


def _other_events(test: Fold, random: np.random.Generator) -> np.ndarray:
    """For each event, one of the same activity, so that no impossible pairing is invented."""
    activities = test.events[ACTIVITY].rank("dense").to_numpy()
    donors = np.empty(len(activities), int)
    donors[activities.argsort(kind="stable")] = np.lexsort((random.random(len(donors)), activities))
    return donors


def _other_cases(test: Fold, random: np.random.Generator) -> np.ndarray:
    """For all events of a case, the first event of one other case."""
    first = (test.prefixes["length"] == 1).to_numpy()
    return random.permutation(np.flatnonzero(first))[first.cumsum() - 1]
