import polars as pl

from casecast.evaluation import breakdowns

PREDICTIONS = pl.DataFrame(
    [
        (1, "A", "B", "B", 1.0),
        (1, "A", "B", "C", 0.9),
        (1, "A", "B", "C", 0.5),
        (2, "B", "D", "D", 0.5),
        (2, "A", "B", "B", 0.95),
        (2, "B", "D", "A", 0.5),
    ],
    ["length", "activity", "predicted", "actual", "probability"],
    orient="row",
).with_columns(correct=pl.col("predicted") == pl.col("actual"))


def test_accuracy_by_activity_and_by_length():
    assert breakdowns.by_activity(PREDICTIONS).rows() == [("A", 4, 0.5), ("B", 2, 0.5)]
    assert breakdowns.by_length(PREDICTIONS).rows() == [(1, 3, 1 / 3), (2, 3, 2 / 3)]


def test_rare_lengths_are_pooled():
    lengths = pl.DataFrame({"length": [1] * 40 + [2] * 40 + [*range(3, 43)], "correct": True})
    assert breakdowns.by_length(lengths, points=3)["length"].to_list() == [1, 2, 22.5]


def test_certainty_falls_in_the_last_band_of_calibration():
    bands = breakdowns.calibration(PREDICTIONS).with_columns(pl.col("probability").round(6))
    assert bands.rows() == [(0.5, 3, 1 / 3), (0.95, 3, 2 / 3)]


def test_confusions_are_shares_of_all_misses():
    expected = [("A", "B", "C", 2, 2 / 3), ("B", "D", "A", 1, 1 / 3)]
    assert breakdowns.confusions(PREDICTIONS).rows() == expected
