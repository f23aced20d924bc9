"""The settings of a log by what they govern, for those who cannot wait for pydantic or lack it."""

READING = ("case", "activity", "time", "time_format", "timezone", "encoding", "decimal")
SELECTION = ("attributes", "exclude", "case_attributes")
