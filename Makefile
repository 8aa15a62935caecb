PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench

run: .venv/.installed
	$(BIN)/python examples/hr/demo.py

test: .venv/.installed
	$(BIN)/pytest -q -n auto

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
