"""All that exists for Snakemake: planning a run, the rules' steps, and starting them as jobs."""
