PYTHON ?= python3
BIN := .venv/bin
export ERASURE_TEST_DATA ?= $(abspath $(wildcard ../shared/data))

.PHONY: run test lint benchmarks

run: .venv/ready
	$(BIN)/erasure app $(ARGS)

test: .venv/ready
	$(BIN)/pytest $(ARGS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/ready
	$(BIN)/python -m benchmarks.speed $(ARGS)

.venv/ready: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt
	$(BIN)/pip install --no-deps -e .
	touch $@
