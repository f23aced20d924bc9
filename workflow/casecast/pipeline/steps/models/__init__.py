"""The steps of workflow/rules/models.smk."""
