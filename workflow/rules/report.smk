rule collect_runs:
    """One row for each fit."""
    input:
        records=for_each_fit("run.json"),
    output:
        runs=f"{RESULTS}/runs.parquet",
        table=f"{RESULTS}/runs.csv",
    log:
        f"{RESULTS}/jobs/collect_runs.log",
    benchmark:
        f"{RESULTS}/jobs/collect_runs.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=500, minutes=2),
    params:
        **step(
            "report.collect_runs",
            lambda w: dict(recipe=STUDY["recipe"], order=[*LOGS, *PLAN.models]),
        ),
    shell:
        STEP


rule summarise_runs:
    """The paper's Table 6, for this study."""
    input:
        runs=rules.collect_runs.output.runs,
    output:
        summary=f"{RESULTS}/summary.csv",
    log:
        f"{RESULTS}/jobs/summarise_runs.log",
    benchmark:
        f"{RESULTS}/jobs/summarise_runs.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=500, minutes=2),
    params:
        **step("report.summarise_runs"),
    shell:
        STEP


rule test_significance:
    """The paper's three one-tailed t-tests."""
    input:
        runs=rules.collect_runs.output.runs,
    output:
        tests=f"{RESULTS}/significance.csv",
    log:
        f"{RESULTS}/jobs/test_significance.log",
    benchmark:
        f"{RESULTS}/jobs/test_significance.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=500, minutes=2),
    params:
        **step("report.test_significance"),
    shell:
        STEP


rule record_provenance:
    """The settings, versions, devices and input checksums behind the results."""
    input:
        runs=rules.collect_runs.output.runs,
    output:
        provenance=f"{RESULTS}/provenance.json",
    log:
        f"{RESULTS}/jobs/record_provenance.log",
    benchmark:
        f"{RESULTS}/jobs/record_provenance.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=500, minutes=2),
    params:
        **step(
            "report.record_provenance",
            lambda w: dict(settings=STUDY, checksums=PLAN.checksums),
        ),
    shell:
        STEP


rule weigh_attributes:
    """How much accuracy each attribute is worth to the first fold's richest network."""
    input:
        unpack(lambda w: clusters_of(PLAN.weighed_features, fold=0)),
        events=rules.read_log.output.events,
        prefixes=f"{LOG}/fold-0/prefixes.parquet",
        encoder=f"{LOG}/fold-0/{PLAN.weighed_features}/encoder.json",
        network=f"{LOG}/fold-0/{PLAN.weighed_features}/network.safetensors",
    output:
        worth=f"{LOG}/attribute_worth.parquet",
    log:
        f"{LOG}/jobs/weigh_attributes.log",
    benchmark:
        f"{LOG}/jobs/weigh_attributes.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=2000, minutes=10),
    params:
        **step("report.weigh_attributes", uses("seed")),
    shell:
        STEP


rule profile_clusters:
    """The first fold's clusters by their telling values, and what follows them."""
    input:
        events=rules.read_log.output.events,
        prefixes=f"{LOG}/fold-0/prefixes.parquet",
        clusters=f"{LOG}/fold-0/clusters/{PLAN.profiled_clusters}.safetensors",
    output:
        profiles=f"{LOG}/cluster_profiles.parquet",
    log:
        f"{LOG}/jobs/profile_clusters.log",
    benchmark:
        f"{LOG}/jobs/profile_clusters.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=1000, minutes=2),
    params:
        **step("report.profile_clusters", lambda w: dict(name=PLAN.profiled_clusters)),
    shell:
        STEP


rule write_report:
    """The page, its figures as SVG, and the summary as LaTeX."""
    input:
        runs=rules.collect_runs.output.runs,
        provenance=rules.record_provenance.output.provenance,
        predictions=for_each_fit("predictions.parquet"),
        events=expand(rules.read_log.output.events, log=LOGS),
        attributes=expand(rules.select_attributes.output.attributes, log=LOGS),
        running=expand(rules.find_running.output.running, log=LOGS),
        quality=expand(rules.measure_quality.output.quality, log=LOGS),
        worth=expand(
            rules.weigh_attributes.output.worth,
            log=LOGS if PLAN.weighed_features else [],
        ),
        profiles=expand(
            rules.profile_clusters.output.profiles,
            log=LOGS if PLAN.profiled_clusters else [],
        ),
    output:
        report=f"{RESULTS}/report.html",
        latex=f"{RESULTS}/summary.tex",
        figures=directory(f"{RESULTS}/figures"),
    log:
        f"{RESULTS}/jobs/write_report.log",
    benchmark:
        f"{RESULTS}/jobs/write_report.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=2000, minutes=5),
    params:
        **step("report.write_report"),
    shell:
        STEP
