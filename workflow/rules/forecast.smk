FITTING = uses(fitting=names_in("LogOptions", "Learning"))


rule fit_model:
    """Fit the model of `casecast fit` to the whole log."""
    input:
        events=rules.read_log.output.events,
    output:
        untried=directory(f"{LOG}/untried-model"),
    log:
        f"{LOG}/jobs/fit_model.log",
    benchmark:
        f"{LOG}/jobs/fit_model.tsv"
    priority: 1
    conda:
        training_env
    threads: 1
    resources:
        **needs_to_train(memory=4000, minutes=30),
    params:
        **step("forecast.fit_model", FITTING, learners=["blend"]),
    shell:
        STEP


rule measure_quality:
    """Backtest it: fit it at past dates, and score its forecasts of the open cases."""
    input:
        events=rules.read_log.output.events,
    output:
        quality=f"{LOG}/quality.json",
    log:
        f"{LOG}/jobs/measure_quality.log",
    benchmark:
        f"{LOG}/jobs/measure_quality.tsv"
    priority: 1
    conda:
        training_env
    threads: 1
    resources:
        **needs_to_train(memory=4000, minutes=60),
    params:
        **step("forecast.measure_quality", FITTING, learners=["blend"]),
    shell:
        STEP


rule save_model:
    """The model to use, with its quality, as `casecast fit` writes it."""
    input:
        untried=rules.fit_model.output.untried,
        quality=rules.measure_quality.output.quality,
    output:
        model=directory(f"{LOG}/model"),
    log:
        f"{LOG}/jobs/save_model.log",
    benchmark:
        f"{LOG}/jobs/save_model.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=500, minutes=2),
    params:
        **step("forecast.save_model"),
    shell:
        STEP


rule forecast_running:
    """Forecast the log's running cases, as `casecast predict` does."""
    input:
        events=rules.read_log.output.events,
        model=rules.save_model.output.model,
    output:
        forecast=f"{LOG}/predictions.csv",
    log:
        f"{LOG}/jobs/forecast_running.log",
    benchmark:
        f"{LOG}/jobs/forecast_running.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=1500, minutes=5),
    params:
        **step("forecast.forecast_running"),
    shell:
        STEP
