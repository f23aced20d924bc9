"""Telling the running cases from the finished ones."""
