PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-hosts lint bench

run: .venv/.installed
	$(BIN)/python examples/hr/demo.py

test: .venv/.installed
	$(BIN)/pytest -q -n auto

test-hosts: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[hosts-test]'
	$(BIN)/python -m tests.real_hosts -q -n auto

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
