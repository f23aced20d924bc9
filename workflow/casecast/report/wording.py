"""How numbers and names are spelled, in the page, the figures and the LaTeX table alike."""

import textwrap

MISSING = "\N{EN DASH}"

_DESCRIPTIONS = {
    "n-gram": "counts of what followed the last few activities",
    "boosting": "gradient-boosted trees on all that Full knows",
    "rule": "what followed the last activity",
    "None": "activities only",
    "Clust": "attributes clustered by likeness",
    "Raw": "each attribute value as an input of its own",
    "Both": "attribute values and their clusters",
    "Guided": "attributes clustered by what follows them",
    "Full": "all that is known at an event, times included",
}


def describe(family: str) -> str:
    return _DESCRIPTIONS.get(family, "another learner")


def percent(share: float | None, decimals: int = 1) -> str:
    return MISSING if share is None else f"{share:.{decimals}%}"


def points(difference: float, signed: bool = True) -> str:
    """A difference of two shares in percentage points. A tiny one does not round to nothing."""
    decimals = 2 if 0 < abs(difference) < 0.0005 and signed else 1
    sign = "+" if signed and difference else ""
    return f"{100 * difference:{sign}z.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def number(value: float | None) -> str:
    """Whole numbers in full, and others to three significant digits."""
    if value is None:
        return MISSING
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):z.3g}"


def seconds(value: float) -> str:
    decimals = 0 if value >= 100 else 1 if value >= 1 else 2 if value >= 0.1 else 3
    return f"{value:,.{decimals}f}\N{NO-BREAK SPACE}s"


def fitted(name: str, width: int, lines: int) -> str:
    """A name on a few lines. A long one loses its middle, since names often differ at the end."""
    text = "".join(character if character.isprintable() else " " for character in name)
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) > lines:
        wrapped[lines - 1 :] = ["…" + text[1 - width :].lstrip()]
    return "\n".join(wrapped)
