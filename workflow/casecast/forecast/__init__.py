"""A fitted encoder and network that forecast running cases."""
