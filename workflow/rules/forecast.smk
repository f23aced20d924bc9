checkpoint choose_features:
    """Name the feature set that did best on validation cases.

    After a checkpoint Snakemake looks again at the jobs that take its output, so an unchanged
    choice leaves the model as it is.
    """
    input:
        records=lambda w: for_each_fit("run.json", w.log, STUDY["features"]),
    output:
        choice=f"{LOG}/choice.json",
    log:
        f"{LOG}/jobs/choose_features.log",
    benchmark:
        f"{LOG}/jobs/choose_features.tsv"
    priority: 1
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=500, minutes=2),
    params:
        **step("forecast.choose_features"),
    shell:
        STEP


rule fit_model:
    """Fit the chosen feature set to the whole log."""
    input:
        events=rules.read_log.output.events,
        attributes=rules.select_attributes.output.attributes,
        choice=rules.choose_features.output.choice,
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
        **needs_to_train(memory=2000, minutes=30),
    params:
        **step(
            "forecast.fit_model",
            uses(
                "clusterer",
                options=names_in("LogOptions"),
                learning=names_in("Learning"),
            ),
        ),
    shell:
        STEP


rule measure_quality:
    """Fit it to earlier cases, and assess its forecasts of later ones."""
    input:
        events=rules.read_log.output.events,
        attributes=rules.select_attributes.output.attributes,
        choice=rules.choose_features.output.choice,
    output:
        trial=f"{LOG}/quality.json",
    log:
        f"{LOG}/jobs/measure_quality.log",
    benchmark:
        f"{LOG}/jobs/measure_quality.tsv"
    priority: 1
    conda:
        training_env
    threads: 1
    resources:
        **needs_to_train(memory=2000, minutes=30),
    params:
        **step(
            "forecast.measure_quality",
            uses(
                "clusterer",
                options=names_in("LogOptions"),
                learning=names_in("Learning"),
            ),
        ),
    shell:
        STEP


rule save_model:
    """The model to use, with its quality, as `casecast fit` writes it."""
    input:
        untried=rules.fit_model.output.untried,
        trial=rules.measure_quality.output.trial,
        choice=rules.choose_features.output.choice,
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
        running=rules.find_running.output.running,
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
