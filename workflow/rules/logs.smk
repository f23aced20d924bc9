rule download_log:
    """Fetch a log that is not in `log_folder`, and verify its checksum."""
    output:
        file=f"{LOG}/download/{{file}}",
    log:
        f"{LOG}/jobs/download_log.{{file}}.log",
    benchmark:
        f"{LOG}/jobs/download_log.{{file}}.tsv"
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=500, minutes=30),
    params:
        **step("logs.download_log", uses("url", "md5")),
    shell:
        STEP


rule read_log:
    """Turn a log into the event table. It goes first, so that a bad log stops the run early."""
    input:
        unpack(download_of),
    output:
        events=f"{LOG}/events.parquet",
    log:
        f"{LOG}/jobs/read_log.log",
    benchmark:
        f"{LOG}/jobs/read_log.tsv"
    priority: 2
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=1000, minutes=5),
    params:
        **step(
            "logs.read_log",
            uses("reader", reading=names_in("Reading")),
            log_version,
            untracked=log_file,
        ),
    shell:
        STEP


rule select_attributes:
    """Apply the leak rules and the 4% rule, with a reason for every attribute."""
    input:
        events=rules.read_log.output.events,
    output:
        attributes=f"{LOG}/attributes.parquet",
        table=f"{LOG}/attributes.csv",
    log:
        f"{LOG}/jobs/select_attributes.log",
    benchmark:
        f"{LOG}/jobs/select_attributes.tsv"
    priority: 2
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=1000, minutes=2),
    params:
        **step(
            "logs.select_attributes",
            uses(
                "attribute_threshold",
                selection=names_in("Selection"),
                completion=COMPLETION,
            ),
        ),
    shell:
        STEP


rule find_running:
    """List the cases that have not finished."""
    input:
        events=rules.read_log.output.events,
    output:
        running=f"{LOG}/running.parquet",
    log:
        f"{LOG}/jobs/find_running.log",
    benchmark:
        f"{LOG}/jobs/find_running.tsv"
    priority: 2
    conda:
        CPU_ENV
    threads: 1
    resources:
        **needs(memory=500, minutes=2),
    params:
        **step("logs.find_running", uses(completion=COMPLETION)),
    shell:
        STEP
