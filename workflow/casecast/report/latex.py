"""The summary as a LaTeX table, laid out like the paper's Table 6."""

from collections.abc import Mapping, Sequence

from casecast.report import wording
from casecast.report.results import Score

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{NO-BREAK SPACE}": "~",
    }
)

_HEAD = r"""% Needs \usepackage{booktabs}. Means over folds, with standard deviations in brackets.
% Bold marks the highest test accuracy on each log.
\begin{tabular}{llrrrr}
\toprule
Log & Features & Accuracy ($\sigma$) & Inputs & Training ($\sigma$) & Prediction \\"""


def summary_table(scores: Mapping[str, Sequence[Score]]) -> str:
    lines = [_HEAD]
    for log, rows in scores.items():
        lines.append(r"\midrule")
        for index, score in enumerate(rows):
            cells = [cell.translate(_ESCAPES) for cell in _cells(score)]
            if score.best:
                cells = [rf"\textbf{{{cell}}}" for cell in cells]
            # The braces keep a name that starts with "[" from being read as \midrule's option.
            name = f"{{{log.translate(_ESCAPES)}}}" if index == 0 else ""
            lines.append(" & ".join([name, *cells]) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _cells(score: Score) -> list[str]:
    accuracy, training = wording.percent(score.accuracy), wording.seconds(score.train_seconds)
    if score.accuracy_std is not None and score.train_seconds_std is not None:
        accuracy += f" ({wording.percent(score.accuracy_std)})"
        training += f" ({wording.seconds(score.train_seconds_std)})"
    width = wording.number(score.input_width)
    return [score.name, accuracy, width, training, wording.seconds(score.predict_seconds)]
