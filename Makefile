PYTHON ?= python3
BIN := .venv/bin
export ERASURE_TEST_DATA ?= $(abspath $(wildcard ../shared/data))

.PHONY: run test lint bench audit-errors reproduce animation

run: .venv/ready
	$(BIN)/erasure app $(ARGS)

# Idle maths threads spin, and would starve the other workers and the browser.
test: export OMP_NUM_THREADS = 1
test: .venv/ready
ifdef ARGS
	$(BIN)/pytest $(ARGS)
else
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup
endif

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/ready
	$(BIN)/python -m benchmarks $(ARGS)

audit-errors: .venv/ready
	$(BIN)/python -m benchmarks.audit_errors $(ARGS)

reproduce: .venv/ready
	$(BIN)/python -m benchmarks.reproduce $(ARGS)

animation: .venv/ready
	$(BIN)/python -m docs.animate

.venv/ready: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt
	$(BIN)/pip install --no-deps -e .
	touch $@
