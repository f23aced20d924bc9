# Needs the extra `slurm`. The rules ask for memory and time by the size of the log, and for
# twice and three times as much on these retries.
executor: slurm
jobs: 50
retries: 2
latency-wait: 60
rerun-incomplete: true

# Name your own here, or on the command line. The plugin guesses both if they are left out.
# default-resources:
#   slurm_account: my-account
#   slurm_partition: batch

# The executor runs a Slurm job's steps one after another, so more cores would lie idle.
cores: 1

# Most steps last seconds, so they share Slurm jobs.
groups:
  - read_log=prepare
  - select_attributes=prepare
  - find_running=prepare
  - split_cases=prepare
  - select_fold_attributes=prepare
  - fit_clusters=prepare
  - build_tensors=prepare
  - run_ngram=prepare
  - run_boosting=prepare
  - run_rule=prepare
  - profile_clusters=prepare
  - train_model=train
  - weigh_attributes=conclude
  - save_model=conclude
  - forecast_running=conclude
  - collect_runs=conclude
  - summarise_runs=conclude
  - test_significance=conclude
  - record_provenance=conclude
  - write_report=conclude
group-components: [train=6, conclude=100]
