"""What the Snakefile needs in order to plan jobs.

Under --use-conda the host has only Snakemake, so these modules import nothing that it lacks.
"""
