"""One module a rule, so that a job imports only what it needs.

A module's `run` takes the rule's files and settings by name, and leaves the work to the library.
`folds`, `records` and `tables` read and write the files that several steps share.
"""
