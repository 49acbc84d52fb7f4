PYTHON ?= python3
BIN := .venv/bin
PYTEST_OPTIONS := -q -n auto --maxprocesses 4 --dist worksteal
PYTEST := $(BIN)/pytest $(PYTEST_OPTIONS)

.PHONY: demo test oldest lint docs figures bench

demo: .venv/has-base
	$(BIN)/chalklearn demo

# Kernels have no bounds checks, so the suite runs again with them, compiled afresh.
test: .venv/has-test
	$(PYTEST)
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$$cache" $(PYTEST) -m "not subprocess"

# The wheel goes into an empty environment, with the oldest versions allowed: the demo, then the suite.
OLDEST := build/oldest
INSTALL_OLDEST := $(OLDEST)/bin/python -m pip install --quiet --constraint $(OLDEST)/constraints.txt
oldest: .venv/has-test
	$(PYTHON) -m venv --clear $(OLDEST)
	$(BIN)/python .ci/oldest.py > $(OLDEST)/constraints.txt
	$(BIN)/python -m hatchling build --target wheel --directory $(OLDEST)
	$(INSTALL_OLDEST) $(OLDEST)/*.whl
	cd $(OLDEST) && bin/chalklearn demo
	$(INSTALL_OLDEST) "$$(echo $(OLDEST)/*.whl)[test]"
	$(OLDEST)/bin/pytest $(PYTEST_OPTIONS) -m "not subprocess" tests

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	@echo "Open build/book/index.html"

figures: .venv/has-docs
	$(BIN)/python docs/figures/draw.py

# DATA=folder adds the workloads on real data, and ONLY=family runs one table.
bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(if $(ONLY),--only "$(ONLY)")

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
