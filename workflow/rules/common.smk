import json
import os
import re
import sys
from contextlib import contextmanager

from snakemake.settings.types import DeploymentMethod

ROOT = Path(workflow.basedir)
# A checkout runs its own copy of the library, installed or not.
sys.path.insert(0, str(ROOT / "workflow"))

from casecast.errors import CasecastError
from casecast.features.feature_sets import FeatureSet
from casecast.host.code import PACKAGE, code_hash
from casecast.host.config import check_settings
from casecast.host.devices import Placement
from casecast.host.results import claim, results_pattern
from casecast.host.sources import locate


@contextmanager
def plain_errors():
    """Snakemake prints its own kind of error without a traceback."""
    try:
        yield
    except (CasecastError, OSError) as error:
        raise WorkflowError(str(error)) from None


with plain_errors():
    if not workflow.overwrite_configfiles:
        config.setdefault("log_folder", os.path.relpath(ROOT))
    STUDY = check_settings(config)
    RESULTS = results_pattern(STUDY["results"])
    LOGS = {
        log["name"]: log
        for log in STUDY["logs"]
        if log["name"] in STUDY.get("only", [log["name"]])
    }
    SOURCES = {
        name: locate(log, STUDY["log_folder"], RESULTS) for name, log in LOGS.items()
    }

FOLDS = range(STUDY["folds"])
MODELS = STUDY["features"] + STUDY["baselines"]
LOG = f"{RESULTS}/{{log}}"
FOLD = f"{LOG}/fold-{{fold}}"

READING = ["case", "activity", "time", "time_format", "timezone", "encoding", "decimal"]
SELECTION = ["attributes", "exclude", "case_attributes"]

USE_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
CPU_ENV = str(ROOT / "envs" / "cpu.yaml")
CUDA_ENV = str(ROOT / "envs" / "cuda.yaml")

STEP = "exec {params.launcher:q} {log:q} {threads} {params.settings:q} <<< {params.files:q}"


wildcard_constraints:
    log="|".join(map(re.escape, LOGS)),
    fold="|".join(map(str, FOLDS)),
    features=r"None|Raw|Full|(Clust|Both|Guided)[1-9]\d*",
    clusters=r"(Clust|Guided)[1-9]\d*",


def nothing(wildcards):
    return {}


def step(name, settings=nothing, other_files=nothing):
    """The params of a rule that runs `casecast.steps.<name>`.

    A change of `settings` or `code` reruns a job. Snakemake ignores params that are functions of
    `input`, so moving the installation reruns nothing.
    """
    python = "python" if USE_CONDA else sys.executable
    launcher = [python, "-P", str(PACKAGE / "steps" / "launch.py"), name]
    return dict(
        settings=lambda wildcards: json.dumps(settings(wildcards), sort_keys=True),
        code=lambda wildcards: code_hash(name),
        launcher=lambda wildcards, input: launcher,
        files=lambda wildcards, input, output: json.dumps(
            dict([*input.items(), *output.items()], **other_files(wildcards))
        ),
    )


def study(*keys):
    return {key: STUDY[key] for key in keys}


def log_options(wildcards, *keys):
    return {key: value for key, value in LOGS[wildcards.log].items() if key in keys}


def needs(memory, minutes):
    """Resources for a small log, which grow with the log's size and with each retry."""

    def scaled(base, per_megabyte):
        def amount(wildcards, attempt):
            names = [wildcards.log] if "log" in wildcards.keys() else LOGS
            size = max(SOURCES[name].megabytes for name in names)
            return round((base + per_megabyte * size) * attempt)

        return amount

    return dict(mem_mb=scaled(memory, 40), runtime=scaled(minutes, minutes / 10))


def needs_to_train(memory, minutes):
    return dict(needs(memory, minutes), gpu=lambda wildcards: placement().gpus)


def placement():
    """Not a constant, since the executor is chosen after the rules are read."""
    on_cluster = workflow.non_local_exec or workflow.remote_exec
    return Placement(STUDY["device"], on_cluster, USE_CONDA)


def training_env(wildcards):
    return CUDA_ENV if placement().gpus else CPU_ENV


def learning():
    return dict(study("recipe", "training", "seed"), device=placement().device)


def start_run():
    with plain_errors():
        placement().check()
        claim(RESULTS)
    if workflow.local_exec and "gpu" not in workflow.global_resources.keys():
        # Fits take turns on the GPU, unless `--resources gpu=N` lets N share it.
        workflow.register_resource("gpu", 1)


def checksums():
    return {name: source.checksum for name, source in SOURCES.items()}


def download_of(wildcards):
    source = SOURCES[wildcards.log]
    return dict(download=str(source.path)) if source.url else {}


def reading(wildcards):
    """A local log is tracked by its checksum, not as an input.

    Its date says too little, since a new export may be older than the results, and Snakemake would
    take braces in its name for wildcards.
    """
    source = SOURCES[wildcards.log]
    return dict(
        study("reader"),
        file_name=source.path.name,
        checksum=source.checksum,
        reading=log_options(wildcards, *READING),
    )


def log_file(wildcards):
    return dict(path=str(SOURCES[wildcards.log].path))


def selection(wildcards):
    options = log_options(wildcards, *SELECTION)
    return dict(selection=options, threshold=STUDY["attribute_threshold"])


def splitting(wildcards):
    options = study("protocol", "split", "folds", "seed")
    return dict(splitting=options, fold=int(wildcards.fold))


def running_cases_of(wildcards):
    """The paper's protocols treat every case as finished."""
    complete = STUDY["protocol"] == "complete"
    return dict(running=f"{LOG}/running.parquet") if complete else {}


def clustering(name):
    engine = [] if FeatureSet.parse(name).guided else ["clusterer"]
    return dict(study("seed", *engine), features=name)


def training(wildcards):
    label = run_label(wildcards)
    return dict(label=label, features=wildcards.features, learning=learning())


def model_settings(wildcards):
    options = log_options(wildcards, *SELECTION, "end_activities", "outcomes")
    shared = study("attribute_threshold", "clusterer")
    return dict(shared, options=options, learning=learning())


def run_label(wildcards):
    """The columns of runs.csv that all models of a fold share."""
    shared = study("protocol", "split", "seed")
    return dict(shared, log=wildcards.log, fold=int(wildcards.fold))


def for_each_fit(file, log=LOGS, models=MODELS):
    return expand(f"{FOLD}/{{model}}/{file}", log=log, model=models, fold=FOLDS)


def first_feature_set(*kinds):
    """The study's smallest feature set of the first of these kinds that it has."""
    by_size = sorted(STUDY["features"], key=lambda name: (len(name), name))
    found = (name for kind in kinds for name in by_size if name.startswith(kind))
    return next(found, None)


WORTH_FEATURES = first_feature_set("Full", "Raw", "Both", "Guided", "Clust")
PROFILED_CLUSTERS = FeatureSet.parse(
    first_feature_set("Guided", "Clust", "Both") or "None"
).clusters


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
        inputs["attributes"] = f"{LOG}/attributes.parquet"
    return inputs
