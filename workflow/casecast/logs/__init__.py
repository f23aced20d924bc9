"""Event logs: XES and tables in, one event table out."""
