PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
EXTRAS := reference,slurm$(shell nvidia-smi --list-gpus 2>/dev/null | grep -q ^GPU && echo ,cuda)
# Every job is a new process, so none of them should have to compile what it imports.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python

.PHONY: demo test lint settings test-install test-slurm

demo: $(VENV)/installed ## Run the study in config.yaml
	$(BIN)/casecast run

# The tests fill every core, so BLAS's own threads would only wait for each other.
test: $(VENV)/installed-dev ## Run the tests
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --quiet

lint: $(VENV)/installed-dev ## Check style, types, the direction of imports, and the rules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	PATH="$$(cd $(BIN) && pwd):$$PATH" snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

settings: $(VENV)/installed ## Regenerate the schema and docs/settings.md from settings.py
	$(BIN)/python workflow/scripts/describe_settings.py

test-install: $(VENV)/installed ## Use a wheel and a git URL from outside the checkout
	PATH="$$(cd $(BIN) && pwd):$$PATH" tests/system/install.sh wheel git

test-slurm: $(VENV)/installed ## Run a study on a one-node Slurm; needs root on Debian
	PATH="$$(cd $(BIN) && pwd):$$PATH" tests/system/slurm.sh

$(VENV)/installed: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Set PYTHON to Python 3.15 or later")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(INSTALL) --editable ".[$(EXTRAS)]"
	$(BIN)/python -m compileall -q workflow/casecast
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) --group dev
	touch $@
