"""Starting a step as a process of its own, with a log of what it said."""
