"""Comparing feature sets: fits, baselines, metrics and significance."""
