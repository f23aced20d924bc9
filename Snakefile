# From event logs to a comparison of feature sets, a model for each log, and a report.
import sys

from snakemake.exceptions import WorkflowError
from snakemake.utils import min_version

min_version("9.27")
# Planning parses the steps' code, even where the jobs run in conda's Python.
if sys.version_info < (3, 15):
    raise WorkflowError("casecast needs a Snakemake that runs on Python 3.15 or later.")

# A --configfile replaces config.yaml. Snakemake would merge the two, and edits
# to config.yaml would seep into the presets.
if not workflow.overwrite_configfiles:

    configfile: Path(workflow.basedir, "config.yaml")


include: "workflow/rules/common.smk"
include: "workflow/rules/jobs.smk"
include: "workflow/rules/logs.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/forecast.smk"
include: "workflow/rules/report.smk"


onstart:
    start_run()


rule all:
    default_target: True
    input:
        rules.write_report.output.report,
        rules.collect_runs.output.table,
        rules.summarise_runs.output.summary,
        rules.test_significance.output.tests,
        expand(rules.select_attributes.output.table, log=LOGS),
        expand(rules.save_model.output.model, log=LOGS),
        expand(rules.forecast_running.output.forecast, log=LOGS),
