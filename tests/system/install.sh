#!/usr/bin/env bash
# install.sh wheel|git...: install casecast outside the checkout, then run, fit and predict there.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for origin in "$@"; do
  mkdir "$scratch/$origin"
  cd "$scratch/$origin"
  case $origin in
    wheel) uv build --quiet --wheel --out-dir . "$checkout" && package=$(echo ./*.whl) ;;
    git) package="git+file://$checkout" ;;
  esac
  uv venv --quiet --python python venv
  uv pip install --quiet --python venv "$package"

  # The demo study comes from the installed package, log and all.
  venv/bin/casecast run --config 'features=[Clust3]' folds=1 'training={epochs: 1, hidden: 8}'
  test -s results/report.html
  venv/bin/casecast fit results/demo/events.parquet -o model --learner boosting
  venv/bin/casecast predict model results/demo/events.parquet -o forecast.csv
  head -1 forecast.csv | grep -q next_activity
  venv/bin/casecast run --configfile workflow/presets/paper.yaml --dry-run >plan.txt
  grep -q BPIC18 plan.txt
  echo "Installed from $origin: run, fit and predict work."
done
