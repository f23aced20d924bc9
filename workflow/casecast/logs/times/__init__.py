"""The times of events: their columns, spellings and zones."""
