"""The steps of workflow/rules/logs.smk."""
