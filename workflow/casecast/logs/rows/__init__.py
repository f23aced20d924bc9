"""Which of a table's rows are events, and in what order."""
