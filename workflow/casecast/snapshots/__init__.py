"""A log as it stood at one time: its running cases, its folds, and the targets to learn."""
