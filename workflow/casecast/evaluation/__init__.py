"""Judging predictions: the scorer, the study's statistics, and what really happened to cases."""
