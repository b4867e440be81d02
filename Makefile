PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint sweep hosts pages benchmark screenshot csmith results book site runtime dev

demo test lint:
	$(PYTHON) start.py $@

sweep: dev
	$(BIN)/pytest -q -n auto -m sweep

# It needs micromamba, qemu-aarch64-static and wine on the PATH. HOSTS=arm64 runs only that one.
hosts: dev
	$(BIN)/python -m tests.hosts $(HOSTS)

# It needs chromium on the PATH. One test also needs firefox and geckodriver.
pages:
	$(PYTHON) start.py setup dev pages
	$(BIN)/pytest -q -m browser

benchmark: runtime
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.start_up
	$(BIN)/python -m benchmarks.long_functions
	$(BIN)/python -m benchmarks.library_calls
	$(BIN)/python -m benchmarks.checker
	$(BIN)/python -m benchmarks.plug_ins
	$(BIN)/python -m benchmarks.host_timing
	$(BIN)/python -m benchmarks.instruments
	$(BIN)/python -m benchmarks.moves
	$(BIN)/python -m benchmarks.guards
	$(BIN)/python -m benchmarks.ui
	$(BIN)/python -m benchmarks.scale

csmith: runtime
	$(BIN)/python -m benchmarks.csmith

results: runtime
	$(BIN)/python -m benchmarks.results

book: runtime
	$(BIN)/python -m publishing.chapters

site: book
	$(PYTHON) start.py setup site
	$(BIN)/python -m publishing.site

screenshot: runtime
	$(BIN)/python -m visualize.tui.screenshot docs/screenshot.svg

runtime:
	$(PYTHON) start.py setup

dev:
	$(PYTHON) start.py setup dev
