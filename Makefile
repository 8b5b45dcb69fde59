PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: setup demo test lint benchmark benchmark-toy

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/edgebayes demo --out out/demo

test: $(READY)
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make benchmark ARGS="--data=photos --minutes=10"
benchmark: $(READY)
	$(BIN)/pytest benchmarks/suite $(ARGS)

# Checks that the suite still runs. Its figures mean nothing.
benchmark-toy: $(READY)
	rm -rf build/benchmark-toy
	$(BIN)/pytest benchmarks/suite --toy --out=build/benchmark-toy
