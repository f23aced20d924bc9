# How a step is started, with its settings, environment and resources.
import json
import sys

from snakemake.settings.types import DeploymentMethod

from casecast.pipeline.planning.code import PACKAGE, code_hash
from casecast.pipeline.planning.devices import Placement
from casecast.pipeline.planning.plan import pick
from casecast.pipeline.planning.results import claim

USE_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
CPU_ENV = str(ROOT / "envs" / "cpu.yaml")
CUDA_ENV = str(ROOT / "envs" / "cuda.yaml")

STEP = "exec {params.launcher:q} {log:q} {threads} {params.settings:q} <<< {params.files:q}"


def step(name, *settings, learners=(), untracked=lambda wildcards: {}):
    """The params of a rule that runs `casecast.pipeline.steps.<name>` with these settings and its files.

    A change of `settings` or `code` reruns a job. Snakemake ignores params that are functions of
    `input`, so moving the installation, or an `untracked` file, reruns nothing. `learners` are
    those that the step finds by name, and so does not import.
    """

    def merged(wildcards):
        return {
            key: value for part in settings for key, value in part(wildcards).items()
        }

    python = "python" if USE_CONDA else sys.executable
    launcher = [python, "-P", str(PACKAGE / "pipeline" / "jobs" / "launch.py"), name]
    modules = [f"casecast.pipeline.steps.{name}"]
    modules += [f"casecast.learners.{learner}" for learner in learners]
    return dict(
        settings=lambda wildcards: json.dumps(merged(wildcards), sort_keys=True),
        code=lambda wildcards: code_hash(*modules),
        launcher=lambda wildcards, input: launcher,
        files=lambda wildcards, input, output: json.dumps(
            dict([*input.items(), *output.items()], **untracked(wildcards))
        ),
    )


def uses(*names, **groups):
    """Settings for a step: `names` one by one, and each of `groups` as one argument."""

    def settings(wildcards):
        known = PLAN.settings_of(dict(wildcards.items())) | dict(
            device=placement().device
        )
        grouped = {group: pick(known, members) for group, members in groups.items()}
        return pick(known, names) | grouped

    return settings


def needs(memory, minutes):
    """Resources for a small log, which grow with the log's size and with each retry."""

    def scaled(base, per_megabyte):
        return lambda wildcards, attempt: round(
            (base + per_megabyte * PLAN.megabytes(wildcards.get("log"))) * attempt
        )

    return dict(mem_mb=scaled(memory, 40), runtime=scaled(minutes, minutes / 10))


def needs_to_train(memory, minutes):
    return dict(needs(memory, minutes), gpu=lambda wildcards: placement().gpus)


def training_env(wildcards):
    return CUDA_ENV if placement().gpus else CPU_ENV


def placement():
    """Not a constant, since the executor is chosen after the rules are read."""
    on_cluster = workflow.non_local_exec or workflow.remote_exec
    return Placement(STUDY["device"], on_cluster, USE_CONDA)


def start_run():
    with plain_errors():
        placement().check()
        claim(RESULTS)
    if workflow.local_exec and "gpu" not in workflow.global_resources.keys():
        # Fits take turns on the GPU, unless `--resources gpu=N` lets N share it.
        workflow.register_resource("gpu", 1)
