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


rule run_ngram:
    """The baseline that knows activities only."""
    input:
        events=rules.read_log.output.events,
        prefixes=rules.split_cases.output.prefixes,
    output:
        predictions=f"{FOLD}/ngram/predictions.parquet",
        record=f"{FOLD}/ngram/run.json",
    log:
        f"{FOLD}/jobs/run_ngram.log",
    benchmark:
        f"{FOLD}/jobs/run_ngram.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=1000, minutes=2),
    params:
        **step("models.run_ngram", uses(label=LABEL)),
    shell:
        STEP


rule run_boosting:
    """The baseline of gradient-boosted trees on all that Full knows."""
    input:
        events=rules.read_log.output.events,
        prefixes=rules.split_cases.output.prefixes,
        attributes=rules.select_attributes.output.attributes,
    output:
        predictions=f"{FOLD}/boosting/predictions.parquet",
        record=f"{FOLD}/boosting/run.json",
    log:
        f"{FOLD}/jobs/run_boosting.log",
    benchmark:
        f"{FOLD}/jobs/run_boosting.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=2000, minutes=20),
    params:
        **step("models.run_boosting", uses(label=LABEL)),
    shell:
        STEP
