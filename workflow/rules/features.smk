rule split_cases:
    """Decide which prefixes of a fold train, validate and test."""
    input:
        unpack(running_cases_of),
        events=rules.read_log.output.events,
    output:
        prefixes=f"{FOLD}/prefixes.parquet",
    log:
        f"{FOLD}/jobs/split_cases.log",
    benchmark:
        f"{FOLD}/jobs/split_cases.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=500, minutes=2),
    params:
        **step(
            "features.split_cases",
            uses("fold", splitting=names_in("Splitting")),
            uses(completion=COMPLETION) if TEMPORAL else uses(),
        ),
    shell:
        STEP


rule select_fold_attributes:
    """Select from a temporal fold's snapshot. The whole export may only veto an attribute."""
    input:
        events=rules.read_log.output.events,
        prefixes=rules.split_cases.output.prefixes,
        of_export=rules.select_attributes.output.attributes,
    output:
        attributes=f"{FOLD}/attributes.parquet",
    log:
        f"{FOLD}/jobs/select_fold_attributes.log",
    benchmark:
        f"{FOLD}/jobs/select_fold_attributes.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=1000, minutes=2),
    params:
        **step(
            "features.select_fold_attributes",
            uses(
                "attribute_threshold",
                selection=names_in("Selection"),
                completion=COMPLETION,
            ),
        ),
    shell:
        STEP


rule fit_clusters:
    """Cluster each activity's training events by their attributes."""
    input:
        events=rules.read_log.output.events,
        prefixes=rules.split_cases.output.prefixes,
        attributes=ATTRIBUTES,
    output:
        clusters=f"{FOLD}/clusters/{{features}}.safetensors",
        timing=f"{FOLD}/clusters/{{features}}.json",
    log:
        f"{FOLD}/jobs/fit_clusters.{{features}}.log",
    benchmark:
        f"{FOLD}/jobs/fit_clusters.{{features}}.tsv"
    wildcard_constraints:
        features=r"(Clust|Guided)[1-9]\d*",
    priority: 1
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=1000, minutes=10),
    params:
        **step("features.fit_clusters", uses("features", "seed", "clusterer")),
    shell:
        STEP


rule build_tensors:
    """Encode a fold as padded one-hot tensors, stored by active column."""
    input:
        unpack(ingredients_of),
        events=rules.read_log.output.events,
        prefixes=rules.split_cases.output.prefixes,
    output:
        encoder=f"{FOLD}/{{features}}/encoder.json",
        tensors=f"{FOLD}/{{features}}/tensors.safetensors",
        timing=f"{FOLD}/{{features}}/tensors.json",
    log:
        f"{FOLD}/jobs/build_tensors.{{features}}.log",
    benchmark:
        f"{FOLD}/jobs/build_tensors.{{features}}.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=1000, minutes=2),
    params:
        **step("features.build_tensors", uses("features")),
    shell:
        STEP


rule write_dense:
    """On request: the same tensors as [prefix, step, width] arrays."""
    input:
        tensors=rules.build_tensors.output.tensors,
    output:
        dense=f"{FOLD}/{{features}}/dense.npz",
    log:
        f"{FOLD}/jobs/write_dense.{{features}}.log",
    benchmark:
        f"{FOLD}/jobs/write_dense.{{features}}.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=8000, minutes=10),
    params:
        **step("features.write_dense"),
    shell:
        STEP
