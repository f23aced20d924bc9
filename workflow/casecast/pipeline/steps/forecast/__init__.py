"""The steps of workflow/rules/forecast.smk."""
