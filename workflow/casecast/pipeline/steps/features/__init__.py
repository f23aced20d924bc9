"""The steps of workflow/rules/features.smk."""
