from pathlib import Path

import casecast
from casecast.cli.display import show_model

MODEL = Path(__file__).parents[1] / "forecast" / "format-1" / "Full"


def test_each_quality_figure_has_one_line_of_a_narrow_terminal(capsys):
    model = casecast.load(MODEL)
    show_model(model)
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    accuracy, *others = model.manifest.quality.figures
    expected = f"{accuracy.figure} {accuracy.model:.1%} {accuracy.baseline:.1%}"
    assert expected.split() in [line.split() for line in lines]
    assert others
    assert all(any(figure.figure in line for line in lines) for figure in others)
