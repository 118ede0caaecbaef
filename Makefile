PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PORT ?= 8000
SHARED ?= ../shared

.PHONY: install run cluster test lint bench bench-fit bench-minimize bench-service bench-tables
.PHONY: bench-decisions bench-recourse bench-waiting
.PHONY: bench-limits bench-workers bench-automatic bench-rules bench-forests bench-certificates reproduce format lock clean

install: $(VENV)/runtime.stamp
	@echo "Loading the solver's kernels. The first time, compiling them takes a minute or two."
	$(BIN)/python -m exactree.solver.kernels
	$(BIN)/python -m compileall -q exactree solver api encodings

run: install
	$(BIN)/exactree serve --port $(PORT)

cluster: install
	$(BIN)/python -m benchmarks.cluster --port $(PORT)

test: $(VENV)/dev.stamp install
	$(BIN)/pytest -n auto $(PYTEST_ARGS)

lint: $(VENV)/dev.stamp
	@test ! -e encodings/__init__.py || \
	  { echo "encodings/__init__.py would hide the standard library's package"; exit 1; }
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: bench-fit bench-automatic bench-rules bench-forests bench-minimize bench-service bench-tables
bench: bench-decisions bench-recourse bench-limits bench-certificates bench-workers bench-waiting

bench-fit: $(VENV)/dev.stamp install .venv-peers/stamp .venv-gosdt/stamp
	$(BIN)/python -m benchmarks.fit --shared $(SHARED) $(PARTS)

bench-automatic: $(VENV)/dev.stamp install .venv-tables/stamp
	timeout 3600 prlimit --as=17179869184 $(BIN)/python -m benchmarks.automatic --shared $(SHARED) $(PARTS)

bench-rules: $(VENV)/dev.stamp install .venv-peers/stamp
	timeout 3600 $(BIN)/python -m benchmarks.rules --shared $(SHARED) $(PARTS)

bench-decisions: $(VENV)/dev.stamp install .venv-peers/stamp
	timeout 7200 prlimit --as=17179869184 $(BIN)/python -m benchmarks.decisions --shared $(SHARED) $(PARTS)

bench-minimize: $(VENV)/dev.stamp install
	$(BIN)/python -m benchmarks.minimize --shared $(SHARED) $(PARTS)

bench-forests: $(VENV)/dev.stamp install .venv-explainers/stamp
	$(BIN)/python -m benchmarks.forests --shared $(SHARED) $(PARTS)

bench-recourse: $(VENV)/dev.stamp install .venv-recourse/stamp
	timeout 7200 $(BIN)/python -m benchmarks.recourse --shared $(SHARED) $(PARTS)

bench-certificates: $(VENV)/dev.stamp install
	timeout 3600 $(BIN)/python -m benchmarks.certificates --shared $(SHARED) $(PARTS)

reproduce: $(VENV)/dev.stamp install
	timeout 3600 prlimit --as=8589934592 $(BIN)/python -m benchmarks.reproduce --shared $(SHARED)

bench-service: install
	timeout 1800 prlimit --as=17179869184 $(BIN)/python -m benchmarks.service $(PARTS)

bench-limits: install
	timeout 1800 prlimit --as=17179869184 $(BIN)/python -m benchmarks.limits

bench-workers: $(VENV)/dev.stamp install
	timeout 7200 prlimit --as=17179869184 $(BIN)/python -m benchmarks.workers --shared $(SHARED) $(PARTS)

bench-waiting: $(VENV)/dev.stamp install
	timeout 3600 prlimit --as=17179869184 $(BIN)/python -m benchmarks.waiting --shared $(SHARED) $(PARTS)

bench-tables: $(VENV)/dev.stamp
	timeout 600 prlimit --as=17179869184 $(BIN)/python -m benchmarks.tables

format: $(VENV)/dev.stamp
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

lock: $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(COMPILE) pyproject.toml --all-extras --group dev -o requirements/dev.txt
	$(COMPILE) pyproject.toml --extra onnx -c requirements/dev.txt -o requirements/runtime.txt

COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

clean:
	rm -rf $(VENV) .venv-peers .venv-gosdt .venv-explainers .venv-recourse .venv-tables .venv-newest build dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/runtime.stamp: requirements/runtime.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -r requirements/runtime.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

$(VENV)/dev.stamp: requirements/dev.txt $(VENV)/runtime.stamp
	$(BIN)/pip install --quiet -r requirements/dev.txt
	touch $@

# OCEAN needs Python 3.12.
.venv-explainers/stamp: PYTHON = $(or $(PEERS_PYTHON),python3.12)

.venv-%/stamp: benchmarks/requirements/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet -r $<
	touch $@
