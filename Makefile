PYTHON ?= python3
BIN := .venv/bin
export ERASURE_TEST_DATA ?= $(abspath $(wildcard ../shared/data))

.PHONY: run site test test-slow test-all lint bench audit-errors reproduce animation

run: .venv/ready
	$(BIN)/erasure app $(ARGS)

site: .venv/ready
	$(BIN)/erasure site site

# Idle maths threads spin, and would starve the other workers and the browser.
PYTEST = OMP_NUM_THREADS=1 $(BIN)/pytest $(or $(ARGS),--numprocesses auto --maxprocesses 4 --dist loadgroup)

test: .venv/ready-to-test
	$(PYTEST) -m "not slow"

test-slow: .venv/ready-to-test .venv/oldest/ready .venv/anndata/ready
	$(PYTEST) -m slow

test-all: .venv/ready-to-test .venv/oldest/ready .venv/anndata/ready
	$(PYTEST)

lint: .venv/ready-to-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/ready-to-test
	$(BIN)/python -m benchmarks $(ARGS)

audit-errors: .venv/ready-to-test
	$(BIN)/python -m benchmarks.audit_errors $(ARGS)

reproduce: .venv/ready-to-test
	$(BIN)/python -m benchmarks.reproduce $(ARGS)

animation: .venv/ready-to-test
	$(BIN)/python -m docs.animate

.venv/ready: requirements.txt pyproject.toml
	@$(PYTHON) .install.py
	@touch $@

.venv/ready-to-test: requirements.txt tests/requirements.txt pyproject.toml
	@$(PYTHON) .install.py --tests
	@touch .venv/ready $@

# Packages that clash with the app's own: anndata, and the oldest sentence-transformers that must
# load a baked model. They borrow the rest from .venv.
.venv/%/ready: tests/%-requirements.txt .venv/ready-to-test
	@$(BIN)/python -m pip install --quiet --no-deps --upgrade --target .venv/$* -r $<
	@touch $@
