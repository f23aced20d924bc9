"""Landmarking: learning from cases as they stood at moments between their events."""
