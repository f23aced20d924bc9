"""How values and counts are spelled in what users read."""

from collections.abc import Iterable


def quoted(values: Iterable[object], most: int = 30) -> str:
    """List a user's values in a message, briefly and with control characters made visible."""
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 80 else text[:77] + "...") for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def visible(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(count: float, singular: str, plural: str | None = None) -> str:
    return f"{count:,.0f} {singular if round(count) == 1 else plural or singular + 's'}"


def duration(days: float) -> str:
    """In the largest unit of which there is at least one."""
    units = {"days": days, "hours": 24 * days, "minutes": 1440 * days, "seconds": 86_400 * days}
    unit = next((name for name, amount in units.items() if amount >= 1), "seconds")
    return f"{units[unit]:,.{0 if units[unit] >= 100 else 1}f} {unit}"
