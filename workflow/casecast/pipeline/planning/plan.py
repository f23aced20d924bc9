"""A checked study, as the rules ask about it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from casecast.features.feature_sets import FeatureSet
from casecast.pipeline.planning.config import check_settings
from casecast.pipeline.planning.results import results_pattern
from casecast.pipeline.planning.sources import Source, locate


@dataclass(frozen=True)
class Plan:
    study: dict[str, Any]
    """Every setting, with the defaults filled in."""
    results: str
    logs: dict[str, dict[str, Any]]
    """The settings of each log to run, by its name."""
    sources: dict[str, Source]

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        study = check_settings(config)
        results = results_pattern(study["results"])
        logs = {log["name"]: log for log in study["logs"]}
        logs = {name: log for name, log in logs.items() if name in study.get("only", logs)}
        sources = {name: locate(log, study["log_folder"], results) for name, log in logs.items()}
        return cls(study, results, logs, sources)

    @property
    def models(self) -> list[str]:
        return self.study["features"] + self.study["baselines"]

    @property
    def checksums(self) -> dict[str, str]:
        return {name: source.checksum for name, source in self.sources.items()}

    @property
    def weighed_features(self) -> str | None:
        """The feature set whose network says what each attribute is worth."""
        return self._smallest_of_first("Full", "Raw", "Both", "Guided", "Clust")

    @property
    def profiled_clusters(self) -> str | None:
        features = self._smallest_of_first("Guided", "Clust", "Both")
        return features and FeatureSet.parse(features).clusters

    def settings_of(self, wildcards: Mapping[str, str]) -> dict[str, Any]:
        """All that holds for one job: the study's settings, its log's, and its wildcards."""
        found = self.study | self.logs[wildcards["log"]] | dict(wildcards)
        if "fold" in wildcards:
            found["fold"] = int(wildcards["fold"])
        if "features" in wildcards and FeatureSet.parse(wildcards["features"]).guided:
            del found["clusterer"]  # Guided clusters do not come from X-means.
        return found

    def megabytes(self, log: str | None) -> float:
        """The size of a job's log, or of the largest for a job of the whole study."""
        return max(self.sources[name].megabytes for name in ([log] if log else self.logs))

    def _smallest_of_first(self, *kinds: str) -> str | None:
        """The study's smallest feature set of the first of these kinds that it has."""
        sets = sorted(map(FeatureSet.parse, self.study["features"]), key=lambda each: each.limit)
        return next((each.name for kind in kinds for each in sets if each.kind == kind), None)


def pick(settings: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Those of these settings that are set."""
    return {name: settings[name] for name in names if name in settings}
