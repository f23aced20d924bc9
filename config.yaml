# The demo study. Point `path` at your own log, or pass another file with --configfile,
# which replaces this one. docs/settings.md lists every setting.
logs:
  - name: demo
    path: resources/demo.xes.gz # simulated

features: [None, Clust20, Raw, Both20, Guided20, Full]
baselines: [ngram]
folds: 3
seed: 0
device: auto
results: results
