"""The steps of workflow/rules/report.smk."""
