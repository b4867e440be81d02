PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint sweep pages benchmark screenshot csmith results

demo: $(VENV)/.runtime
	$(BIN)/carat-sim demo

test: lint
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.lint_c

sweep: $(VENV)/.dev
	$(BIN)/pytest -q -n auto -m sweep

# It needs chromium on the PATH.
pages: $(VENV)/.dev
	$(BIN)/python -m pip install -q -e ".[pages]"
	$(BIN)/pytest -q -m browser

benchmark: $(VENV)/.runtime
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.instruments
	$(BIN)/python -m benchmarks.moves
	$(BIN)/python -m benchmarks.guards
	$(BIN)/python -m benchmarks.ui
	$(BIN)/python -m benchmarks.scale

csmith: $(VENV)/.runtime
	$(BIN)/python -m benchmarks.csmith

results: $(VENV)/.runtime
	$(BIN)/carat-sim reproduce -o docs/reproduction.md

screenshot: $(VENV)/.runtime
	$(BIN)/python -m visualize.tui.screenshot docs/screenshot.svg

$(VENV)/.runtime: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.dev: $(VENV)/.runtime
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@
