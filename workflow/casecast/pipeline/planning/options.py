"""The settings by what they govern, for those who cannot wait for pydantic or lack it."""

READING = ("case", "activity", "time", "time_format", "timezone", "encoding", "decimal")
SELECTION = ("attributes", "exclude", "case_attributes")
QUESTIONS = ("end_activities", "outcomes")
SPLITTING = ("protocol", "split", "folds", "seed")
LEARNING = ("recipe", "training", "seed", "device")
