# The study, and the files that depend on it.
import os
import re
import sys
from contextlib import contextmanager

ROOT = Path(workflow.basedir)
# A checkout runs its own copy of the library, installed or not.
sys.path.insert(0, str(ROOT / "workflow"))

from casecast.errors import CasecastError
from casecast.features.feature_sets import FeatureSet
from casecast.pipeline.planning.config import BASELINES
from casecast.pipeline.planning.plan import Plan
from casecast.pipeline.planning.schema import names_in


@contextmanager
def plain_errors():
    """Snakemake prints its own kind of error without a traceback."""
    try:
        yield
    except (CasecastError, OSError) as error:
        raise WorkflowError(str(error)) from None


if not workflow.overwrite_configfiles:
    config.setdefault("log_folder", os.path.relpath(ROOT))
with plain_errors():
    PLAN = Plan.of(config)

STUDY, LOGS, RESULTS = PLAN.study, PLAN.logs, PLAN.results
FOLDS = range(STUDY["folds"])
LOG = f"{RESULTS}/{{log}}"
FOLD = f"{LOG}/fold-{{fold}}"
TEMPORAL = STUDY["split"] == "temporal"
# A temporal fold chooses its attributes from the log as it stood.
ATTRIBUTES = f"{FOLD if TEMPORAL else LOG}/attributes.parquet"
COMPLETION = names_in("Completion")
# The columns of runs.csv that all models of a fold share.
LABEL = ("log", "fold", "protocol", "split", "seed")


wildcard_constraints:
    log="|".join(map(re.escape, LOGS)),
    fold="|".join(map(str, FOLDS)),
    features=r"None|Raw|Full|(Clust|Both|Guided)[1-9]\d*",


def for_each_fit(file, log=LOGS, models=PLAN.models):
    return expand(f"{FOLD}/{{model}}/{file}", log=log, model=models, fold=FOLDS)


def download_of(wildcards):
    source = PLAN.sources[wildcards.log]
    return dict(download=str(source.paths[0])) if source.url else {}


def log_version(wildcards):
    """A local log is tracked by its name and checksum, not as an input.

    Its date says too little, since a new export may be older than the results, and Snakemake would
    take braces in its name for wildcards.
    """
    source = PLAN.sources[wildcards.log]
    return dict(
        file_names=[path.name for path in source.paths], checksum=source.checksum
    )


def log_file(wildcards):
    return dict(paths=list(map(str, PLAN.sources[wildcards.log].paths)))


def running_cases_of(wildcards):
    """The paper's protocols treat every case as finished."""
    complete = STUDY["protocol"] == "complete"
    return dict(running=f"{LOG}/running.parquet") if complete else {}


def clusters_of(features, fold="{fold}"):
    name = FeatureSet.parse(features).clusters
    path = f"{LOG}/fold-{fold}/clusters/{name}.safetensors"
    return dict(clusters=path) if name else {}


def ingredients_of(wildcards):
    """What a feature set is made from, beyond the fold."""
    inputs = clusters_of(wildcards.features)
    if inputs:
        inputs["cluster_timing"] = Path(inputs["clusters"]).with_suffix(".json")
    if wildcards.features != "None":
        inputs["attributes"] = ATTRIBUTES
    return inputs
