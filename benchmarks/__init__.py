"""casecast beside its peers. docs/speed.md has the method.

The parts import libraries inside the functions that measure, which run in processes of their own.
"""
