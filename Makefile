PYTHON ?= python3
NEWEST_PYTHON := 3.14
BIN := .venv/bin
# uv installs the test tools in seconds, where pip takes two minutes.
UV := $(BIN)/uv --quiet
PYTEST_OPTIONS := -q -n auto --maxprocesses 4 --dist worksteal
LONG := long or subprocess
# Without bytecode, each of the tests' many processes would parse SciPy and pandas again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo wheel test check long oldest newest coverage lint docs figures bench
.NOTPARALLEL:

demo: .venv/has-base
	$(BIN)/chalklearn demo

BUILD_WHEEL := HATCH_BUILD_HOOKS_ENABLE=1 $(BIN)/python -m hatchling build --target wheel
wheel: .venv/has-wheel
	$(BUILD_WHEEL) --directory dist

# ONLY=tree runs one family, or one other folder of the tests.
test: .venv/has-test
	$(if $(ONLY),,$(BIN)/chalklearn warmup)
	$(BIN)/pytest $(PYTEST_OPTIONS) $(if $(ONLY),--only "$(ONLY)",-m "not ($(LONG))")

check: long oldest newest

long: .venv/has-test
	$(BIN)/pytest $(PYTEST_OPTIONS) -m "$(LONG)"

# The oldest versions allowed build the wheel. It must then compile nothing: neither for the demo in
# an empty environment, which gets newer versions, nor for the suite beside the oldest ones.
OLDEST := build/oldest
INSTALL_OLDEST := $(UV) pip install --python $(OLDEST) --constraint $(OLDEST)/constraints.txt
oldest: $(BIN)/uv
	$(UV) venv --clear --python $(BIN)/python $(OLDEST)
	$(BIN)/python .ci/oldest.py > $(OLDEST)/constraints.txt
	$(INSTALL_OLDEST) --requirement pyproject.toml --extra wheel
	$(subst $(BIN),$(OLDEST)/bin,$(BUILD_WHEEL)) --directory $(OLDEST)
	$(UV) venv --clear --python $(BIN)/python build/empty
	$(UV) pip install --python build/empty $(OLDEST)/*.whl
	$(BIN)/python .ci/wheel.py $(OLDEST)/*.whl build/empty/bin/chalklearn demo
	$(INSTALL_OLDEST) $(OLDEST)/*.whl
	$(BIN)/python .ci/wheel.py $(OLDEST)/*.whl $(OLDEST)/bin/chalklearn demo
	$(INSTALL_OLDEST) "$$(echo $(OLDEST)/*.whl)[test]"
	$(BIN)/python .ci/wheel.py $(OLDEST)/*.whl $(OLDEST)/bin/pytest $(PYTEST_OPTIONS) -m "not subprocess" tests

# Another Python compiles every kernel anew, so this run also has the bounds checks that kernels lack.
# That Python comes from conda-forge if micromamba is installed. Otherwise uv finds or downloads it.
NEWEST := build/newest
CONDA_PYTHON := $(if $(shell command -v micromamba),build/python$(NEWEST_PYTHON))
newest: export NUMBA_BOUNDSCHECK := 1
newest: $(BIN)/uv $(CONDA_PYTHON)
	$(UV) venv --clear --python $(or $(CONDA_PYTHON),$(NEWEST_PYTHON)) $(NEWEST)
	$(UV) pip install --python $(NEWEST) --editable ".[test]"
	$(NEWEST)/bin/chalklearn warmup
	$(NEWEST)/bin/pytest $(PYTEST_OPTIONS) -m "not subprocess"

build/python$(NEWEST_PYTHON):
	micromamba create --quiet --yes --prefix $(CURDIR)/$@ --channel conda-forge python=$(NEWEST_PYTHON)

# Kernels run as plain Python, where coverage.py can see them. By default they run the small cases of
# every family. TESTS=tests/crf runs those tests instead.
coverage: .venv/has-test
	NUMBA_DISABLE_JIT=1 $(BIN)/coverage run --data-file build/coverage --source src/chalklearn \
		-m $(if $(TESTS),pytest -q $(TESTS),tests.test_plain_python)
	$(BIN)/python .ci/kernel_coverage.py build/coverage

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
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(if $(ONLY),--only $(ONLY))

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/has-base: pyproject.toml | $(BIN)/uv
	$(UV) pip install --python .venv --compile-bytecode --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/uv
	$(UV) pip install --python .venv --editable ".[$*]"
	touch $@
