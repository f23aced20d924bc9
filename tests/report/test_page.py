import re
import statistics
from xml.etree import ElementTree

import polars as pl
import pytest
from scipy.stats import ttest_ind

import casecast

PHONE, LAPTOP = 360, 1280
PAPER_GRID = ["None", "Clust20", "Clust40", "Clust80", "Raw", "Both20", "Both40", "Both80"]

# Text that leaves its figure or touches other text, and the page itself if it scrolls sideways.
CLIPPED = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const box = element => element.getBoundingClientRect(), figure = text.closest("svg");
    const own = box(text), frame = box(figure);
    const touches = other => own.left < other.right && other.left < own.right
        && own.top + 3 < other.bottom && other.top + 3 < own.bottom;
    return own.left < frame.left - 1 || own.right > frame.right + 1
        || own.top < frame.top - 2 || own.bottom > frame.bottom + 2
        || [...figure.querySelectorAll("text")].some(other => other != text && touches(box(other)));
}).map(text => text.textContent).concat(
    document.documentElement.scrollWidth > innerWidth ? ["the page"] : [])"""


@pytest.fixture(scope="module")
def report(make_report):
    return make_report(logs=("orders", "claims"))


def cells(rows):
    return [row.locator("th, td").all_inner_texts() for row in rows.all()]


def numbers(text):
    return [float(found.replace(",", "")) for found in re.findall(r"\d[\d,]*\.?\d*", text)]


@pytest.mark.parametrize("source", ["report", "demo_report"])
def test_the_table_holds_the_means_and_spreads_of_the_runs(request, source, visit):
    report = request.getfixturevalue(source)
    page = visit(report.path)
    assert page.evaluate(CLIPPED) == []
    for (log,), runs in report.runs.group_by("log"):
        rows = cells(page.locator(f"table.summary[data-log={log}] tbody tr"))
        assert [row[0].split()[0] for row in rows] == ["n-gram", "None", "Clust20", "Raw"]
        variants = runs.sort(pl.col("model") == "gru", maintain_order=True)
        for row, folds in zip(rows, variants.partition_by("model", "features"), strict=True):
            accuracy, training = list(100 * folds["accuracy"]), list(folds["train_seconds"])
            expected = [
                *(statistics.mean(accuracy), statistics.stdev(accuracy)),
                *(100 * folds["validation_accuracy"].mean(), folds["input_width"].mean()),
                *(statistics.mean(training), statistics.stdev(training)),
                folds["predict_seconds"].mean(),
            ]
            assert numbers(" ".join(row[1:])) == pytest.approx(expected, abs=0.0501)
        best = page.locator(f"table[data-log={log}] tr.best td").first.inner_text()
        assert numbers(best)[0] == max(numbers(row[1])[0] for row in rows)


def test_the_forecasts_quality_is_that_of_the_saved_model(demo_report, visit):
    saved = casecast.load(demo_report.folder / "demo/model").quality.to_dicts()
    rows = cells(visit(demo_report.path).locator("table.quality tbody tr"))
    assert len(rows) > 3
    for row, figure in zip(rows, saved, strict=True):
        scale = 100 if figure["unit"] == "share" else 1
        expected = [scale * figure["model"], scale * figure["baseline"]]
        assert row[0] == figure["figure"]
        assert numbers(" ".join(row[1:3])) == pytest.approx(expected, rel=0.006)


def test_the_t_tests_are_scipys(report, visit):
    row = cells(visit(report.path).locator("table.tests tbody tr"))[1]
    runs = report.runs.filter(log="orders", model="gru")
    samples = (runs.filter(features=name)["accuracy"] for name in ("Clust20", "None"))
    expected = ttest_ind(*samples, alternative="greater")
    assert float(row[2]) == pytest.approx(expected.statistic, abs=0.005)
    assert numbers(row[3]) == pytest.approx([expected.pvalue], abs=0.001)
    assert row[4] == "rejected"


def test_every_figure_is_drawn_and_also_written_as_a_file(report, visit):
    figures = visit(report.path).locator("figure").all()
    files = {path.stem: path for path in (report.folder / "figures").iterdir()}
    assert len(figures) == len(files) == 5 + 2 * 4
    for figure in figures:
        assert min(figure.locator("svg").bounding_box()[side] for side in ("width", "height")) > 100
        drawing = ElementTree.parse(files[figure.get_attribute("id")])
        labels = [text.text for text in drawing.iterfind(".//{*}text")]
        assert len(labels) > 5
        assert figure.locator("text").all_text_contents() == labels


def test_the_answer_names_the_best_network_and_its_lead(report, visit):
    text = visit(report.path).locator(".answer").first.inner_text()
    runs = report.runs.filter(log="orders")
    raw, ngram = (
        runs.filter(**by)["accuracy"].mean() for by in ({"features": "Raw"}, {"model": "ngram"})
    )
    assert f"Raw, is right {raw:.1%} of the time" in text
    assert f"{ngram:.1%}, that is {100 * (raw - ngram):.1f} points better" in text
    assert "Do attributes help?\nYes." in text
    assert "matters most is route" in text
    assert "Use Raw" in text


@pytest.mark.parametrize(
    ("study", "sentences"),
    [
        ({"folds": 1}, ["a t-test needs at least two folds", "spread between folds could not"]),
        (
            {"skills": {"Raw": 0.8}},
            ["no baseline to compare", "needs both None and", "Only Raw was tried", "no pair of"],
        ),
        ({"attribute": None}, ["the log has no usable attribute", "The log has no attributes"]),
        ({"timed": False}, ["The log has no times"]),
        (
            {"skills": {"ngram": 1, "None": 1, "Clust20": 1, "Raw": 1}},
            ["do not vary between folds", "within noise", "Not measurably", "made no mistake"],
        ),
        ({"skills": {"None": 0.8, "Raw": 0.6}}, ["Do attributes help?\nNo.", "Use None"]),
        ({"skills": {"None": 0.6, "Raw": 0.6, "Full": 0.8}}, ["Not on their own", "Use Full"]),
        ({"skills": {"Clust20": 0.798, "Raw": 0.8}}, ["Use Clust20", "about as good as Raw"]),
        ({"cases": 9, "activities": "A"}, ["too few cases to tell from noise"]),
    ],
    ids=["1 fold", "1 set", "no attribute", "no times", "flat", "harm", "times", "tie", "tiny"],
)
def test_a_thin_study_says_what_it_could_not_show(make_report, visit, study, sentences):
    report = make_report(**study)
    page = visit(report.path)
    text = page.inner_text("body")
    assert page.evaluate(CLIPPED) == []
    assert [sentence for sentence in sentences if sentence not in text] == []
    for written in (report.path, report.folder / "summary.tex"):
        assert not re.search(r"\b(nan|inf)\b", written.read_text("utf-8"), re.IGNORECASE)


def test_names_that_look_like_markup_stay_text(make_report, visit):
    activities = [
        "<script>alert(1)</script>",
        r"$\frac{1}{$",
        "</svg><img src=x>",
        "&lt; {{ 7 }}",
        "审批",
    ]
    attribute = r'"><b id="x">$a_b$ \input{x}'
    report = make_report(activities=activities, attribute=attribute, logs=["R&D <i>_$1%"])
    page = visit(report.path)
    assert page.locator("script, img, #x, h3 i").count() == 0
    assert set(activities) <= set(page.locator("#logs svg text").all_text_contents())
    assert {*activities, attribute} <= set(page.locator("#logs bdi").all_inner_texts())
    assert {attribute, f"{attribute} 1"} <= set(page.locator("#learned bdi").all_inner_texts())
    latex = (report.folder / "summary.tex").read_text("utf-8")
    assert r"{R\&D \textless{}i\textgreater{}\_\$1\%} & n-gram" in latex


@pytest.mark.parametrize("width", [PHONE, LAPTOP])
def test_hundreds_of_long_names_fit_the_screen(long_names, visit, width):
    assert visit(long_names.path, width).evaluate(CLIPPED) == []


@pytest.fixture(scope="module")
def long_names(make_report):
    names = [f"Review the supplier's revised {'W' * (n % 40)} invoice {n}" for n in range(400)]
    return make_report(activities=names, attribute="unbroken_" * 12, cases=600)


def test_the_paper_preset_is_small_and_shows_the_published_figures(make_report, visit):
    report = make_report(
        skills=dict.fromkeys(PAPER_GRID, 0.7),
        logs=["BPIC12", "BPIC13", "BPIC14", "BPIC17", "BPIC18"],
        activities=[f"Activity {n}" for n in range(41)],
        protocol="table6",
        recipe="paper",
    )
    assert report.path.stat().st_size < 5_000_000
    page = visit(report.path)
    assert page.locator("table.published tbody tr").count() == 40
    both20 = cells(page.locator("table.published").nth(1).locator("tbody tr"))[5]
    ours = report.runs.filter(log="BPIC13", features="Both20").select(pl.mean("accuracy")).item()
    assert both20[:3] == ["Both20", f"{ours:.1%}", "69.1% ±0.6"]
    assert numbers(both20[3]) == pytest.approx([abs(100 * ours - 69.1)], abs=0.0501)
    assert page.evaluate(CLIPPED) == []


def test_published_figures_are_not_set_beside_another_protocol(make_report):
    assert "Beside the published" not in make_report(logs=["BPIC13"]).path.read_text("utf-8")


def test_the_page_names_the_logs_file_but_no_folder_or_address(make_report):
    page = make_report(log_folder="/private", results="/private/results").path.read_text("utf-8")
    assert "<dd>log.csv</dd>" in page
    assert "private" not in page


def test_the_same_results_give_the_same_page(make_report, report):
    assert make_report(logs=("orders", "claims")).path.read_bytes() == report.path.read_bytes()


def test_the_latex_table_has_a_row_for_each_model_and_the_best_in_bold(report):
    lines = (report.folder / "summary.tex").read_text("utf-8").splitlines()
    rows = [line.split(" & ") for line in lines if " & " in line][1:]
    raw = 100 * report.runs.filter(log="orders", features="Raw")["accuracy"]
    assert [len(row) for row in rows] == [6] * 8
    assert rows[3][1:3] == [r"\textbf{Raw}", rf"\textbf{{{raw.mean():.1f}\% ({raw.std():.1f}\%)}}"]
