PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: demo test lint benchmarks

demo: .venv/.installed
	$(BIN)/snakemake --cores $(CORES) all
	@cat results/summary.csv

test: .venv/.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules

benchmarks: .venv/.installed
	$(BIN)/python -m benchmarks

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "seldflow needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
