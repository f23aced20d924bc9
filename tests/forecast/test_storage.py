import builtins
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import casecast
from casecast.forecast import storage
from casecast.forecast.fitting import Fitter
from casecast.learners import NAMES
from casecast.logs.read import read_log
from casecast.settings import Fitting

FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def test_the_command_gives_the_saved_models_forecast_without_jax(model, claims, saved):
    log, output = saved.with_name("log.csv"), saved.with_name("forecast.parquet")
    claims.write_csv(log)
    without_jax = "import sys; sys.modules['jax'] = None; from casecast.cli import main; main()"
    command = [sys.executable, "-c", without_jax, "predict"]
    subprocess.run([*command, saved, log, "-o", output], check=True)
    assert_frame_equal(pl.read_parquet(output), model.predict(claims), check_exact=True)


@pytest.mark.parametrize("name", ["Full", "Guided3"])
@pytest.mark.parametrize("as_of", [None, "last-event"])
def test_a_model_in_format_1_still_opens_and_forecasts_as_it_did(name, as_of, tmp_path):
    casecast.load(FORMAT_1 / name).save(tmp_path)
    forecast = casecast.load(FORMAT_1 / name).predict(FORMAT_1 / "cases.csv", as_of)
    assert_frame_equal(casecast.load(tmp_path).predict(FORMAT_1 / "cases.csv", as_of), forecast)
    expected = pl.read_parquet(FORMAT_1 / f"{name}{'-last-event' if as_of else ''}.parquet")
    # Another processor rounds differently, which can move a time by a second.
    # A continuation is not stored but searched for, and the search may improve.
    exact = pl.exclude("next_due", "continuation")
    assert_frame_equal(
        forecast[expected.columns].select(exact), expected.select(exact), rel_tol=1e-3
    )


@pytest.mark.parametrize("learner", ["blend", "ngram"])
def test_a_model_in_format_2_forecasts_as_it_did(learner):
    folder = FORMAT_1.with_name("format-2")
    forecast = casecast.load(folder / learner).predict(FORMAT_1 / "cases.csv")
    expected = pl.read_parquet(folder / f"{learner}.parquet").drop("next_due")
    assert_frame_equal(forecast[expected.columns], expected, rel_tol=1e-3)


def test_a_model_in_format_1_keeps_its_figures_and_says_what_they_describe():
    model = casecast.load(FORMAT_1 / "Full")
    stored = json.loads((FORMAT_1 / "Full" / "model.json").read_text())
    assert model.quality.to_dicts() == stored["quality"]
    assert "its own last event" in model.manifest.quality.cases


@pytest.mark.parametrize("learner", NAMES)
def test_every_learners_model_forecasts_the_same_once_saved(learner, claims, tmp_path):
    training = {"cell": "lstm", "layers": 2, "hidden": 8, "epochs": 1}
    settings = Fitting(outcomes="Reject claim", training=training)
    model = Fitter.of(read_log(claims), settings).fit(learner)
    model.save(tmp_path)
    loaded = casecast.load(tmp_path)
    assert loaded.manifest == model.manifest
    assert_frame_equal(loaded.predict(claims), model.predict(claims), check_exact=True)


def test_where_lightgbm_cannot_load_the_message_says_what_to_install(saved, claims, monkeypatch):
    def lacks_openmp(name, *more, real=builtins.__import__):
        if name == "lightgbm":
            raise OSError("Library not loaded: @rpath/libomp.dylib")
        return real(name, *more)

    monkeypatch.setattr(builtins, "__import__", lacks_openmp)
    for work in (lambda: casecast.fit(claims), lambda: casecast.load(saved).predict(claims)):
        with pytest.raises(casecast.CasecastError, match=r"brew install libomp.*libomp\.dylib"):
            work()


def edit_index(folder, **changes):
    index = folder / "model.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | changes))


def other_times(folder):
    targets = json.loads((folder / "model.json").read_text())["targets"]
    return targets | {"next_time": {"ends": [2 * end for end in targets["next_time"]["ends"]]}}


def network_of(folder):
    return next(folder.glob("*network.safetensors"))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda folder: edit_index(folder, format=storage.FORMAT + 1), "newer casecast"),
        (lambda folder: edit_index(folder, layout=None), "damaged"),
        (lambda folder: (folder / "model.json").write_text('{"format": 1, "fi'), "damaged"),
        (lambda folder: edit_index(folder, targets={"classes": ["a"]}), "damaged"),
        (lambda folder: edit_index(folder, learner="os"), "has been edited"),
        (lambda folder: edit_index(folder, targets=other_times(folder)), "has been edited"),
        (lambda folder: (folder / "model.json").write_text("[]"), "damaged"),
        (lambda folder: (folder / "model.json").unlink(), "not a model"),
        (lambda folder: network_of(folder).unlink(), "is missing"),
        (lambda folder: network_of(folder).write_bytes(b"half"), "checksum"),
    ],
)
def test_a_model_that_cannot_be_loaded_says_why(saved, harm, message):
    harm(saved)
    with pytest.raises(casecast.CasecastError, match=message):
        casecast.load(saved)


def test_a_failed_save_leaves_the_old_model_whole(model, saved, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(storage, "write_json", full_disk)
    with pytest.raises(OSError, match="No space"):
        casecast.load(FORMAT_1 / "Guided3").save(saved)
    assert casecast.load(saved).manifest == model.manifest


def test_saving_replaces_a_model_and_nothing_else(saved):
    (saved / "my-encoder.json").write_text("mine")
    for folder in (saved, saved.with_name("fresh")):
        casecast.load(FORMAT_1 / "Full").save(folder)
    expected = {"my-encoder.json", *(path.name for path in saved.with_name("fresh").iterdir())}
    assert {path.name for path in saved.iterdir()} == expected


def test_another_programs_model_file_is_not_replaced(model, tmp_path):
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(casecast.CasecastError, match="another folder"):
        model.save(tmp_path)


def test_a_model_that_was_only_indented_anew_opens(model, saved):
    edit_index(saved)
    assert casecast.load(saved).manifest == model.manifest


def test_saves_and_loads_at_once_always_find_a_whole_model(tmp_path):
    models = [casecast.load(FORMAT_1 / name) for name in ("Full", "Guided3")]
    models[0].save(tmp_path)

    def work(turn):
        if turn % 3 < 2:
            models[turn % 3].save(tmp_path)
        return casecast.load(tmp_path).manifest.features

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(work, range(120))) == {"Full", "Guided3"}
