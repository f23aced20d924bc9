"""Learn from a process event log what running cases will do next."""
