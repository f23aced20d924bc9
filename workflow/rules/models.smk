rule train_model:
    """Train a network and predict the test prefixes; one job, so JAX is imported once."""
    input:
        events=rules.read_log.output.events,
        prefixes=rules.split_cases.output.prefixes,
        tensors=rules.build_tensors.output.tensors,
        timing=rules.build_tensors.output.timing,
    output:
        network=f"{FOLD}/{{features}}/network.safetensors",
        predictions=f"{FOLD}/{{features}}/predictions.parquet",
        record=f"{FOLD}/{{features}}/run.json",
    log:
        f"{FOLD}/jobs/train_model.{{features}}.log",
    benchmark:
        f"{FOLD}/jobs/train_model.{{features}}.tsv"
    conda:
        training_env
    threads: 1
    resources:
        **needs_to_train(memory=2000, minutes=20),
    params:
        **step(
            "models.train_model",
            uses("features", label=LABEL, learning=names_in("Learning")),
        ),
    shell:
        STEP


for BASELINE in BASELINES:

    rule:
        """Fit another learner to the same fold, and predict its test prefixes."""
        name:
            f"run_{BASELINE}"
        input:
            events=rules.read_log.output.events,
            prefixes=rules.split_cases.output.prefixes,
            attributes=ATTRIBUTES,
        output:
            predictions=f"{FOLD}/{BASELINE}/predictions.parquet",
            record=f"{FOLD}/{BASELINE}/run.json",
        log:
            f"{FOLD}/jobs/run_{BASELINE}.log",
        benchmark:
            f"{FOLD}/jobs/run_{BASELINE}.tsv"
        conda:
            CPU_ENV
        threads: 1
        resources:
            **needs(memory=2000, minutes=10),
        params:
            **step(
                "models.run_baseline",
                uses(label=LABEL),
                lambda w, name=BASELINE: dict(learner=name),
                learners=[BASELINE],
            ),
        shell:
            STEP
