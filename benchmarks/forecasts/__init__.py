"""The forecasts for the cases that were open at past dates, beside those of two rivals."""
