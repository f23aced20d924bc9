"""What the name of a feature set asks for."""

from dataclasses import dataclass
from string import digits
from typing import Self


@dataclass(frozen=True)
class FeatureSet:
    kind: str
    """None, Raw, Full, Clust, Both or Guided."""
    limit: int = 0
    """The most clusters that an activity may have."""

    @classmethod
    def parse(cls, name: str) -> Self:
        kind = name.rstrip(digits)
        return cls(kind, int(name.removeprefix(kind) or 0))

    @property
    def name(self) -> str:
        return f"{self.kind}{self.limit or ''}"

    @property
    def raw(self) -> bool:
        return self.kind in ("Raw", "Both")

    @property
    def full(self) -> bool:
        return self.kind == "Full"

    @property
    def guided(self) -> bool:
        return self.kind == "Guided"

    @property
    def clusters(self) -> str | None:
        """The name of the clusters that it needs: BothN shares those of ClustN."""
        if not self.limit:
            return None
        return f"{'Guided' if self.guided else 'Clust'}{self.limit}"
