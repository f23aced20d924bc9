checkpoint choose_features:
    """Name the feature set that did best on validation cases.

    After a checkpoint Snakemake looks again, so an unchanged choice refits nothing.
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
        **step("choose_features"),
    shell:
        STEP


rule fit_model:
    """Fit the model to use, as `casecast fit` does."""
    input:
        events=rules.read_log.output.events,
        choice=rules.choose_features.output.choice,
    output:
        model=directory(f"{LOG}/model"),
    log:
        f"{LOG}/jobs/fit_model.log",
    benchmark:
        f"{LOG}/jobs/fit_model.tsv"
    priority: 1
    conda:
        training_env
    threads: 1
    resources:
        **needs_to_train(memory=2000, minutes=40),
    params:
        **step(
            "fit_model",
            uses(
                "attribute_threshold",
                "clusterer",
                options=(*SELECTION, "end_activities", "outcomes"),
                learning=LEARNING,
            ),
        ),
    shell:
        STEP


rule forecast_running:
    """Forecast the log's running cases, as `casecast predict` does."""
    input:
        events=rules.read_log.output.events,
        running=rules.find_running.output.running,
        model=rules.fit_model.output.model,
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
        **step("forecast_running"),
    shell:
        STEP
