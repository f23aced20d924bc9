"""From an event table to tensors: attribute selection, splits, clusters, encoding."""
