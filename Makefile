PYTHON ?= python3
BIN := .venv/bin
# One worker more than there are cores, since tests often wait for a process or a page.
PARALLEL = -n $$(($$(nproc 2>/dev/null || sysctl -n hw.ncpu) + 1)) --dist worksteal
# Containers often set it. Each of the tests' many processes would then compile Sayso afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-long test-hosts lint bench mutants

run: .venv/.demo
	$(BIN)/python examples/hr/demo.py

test: .venv/.installed
	$(BIN)/pytest -q $(PARALLEL) -m "not long"

test-long: .venv/.installed
	$(BIN)/pytest -q $(PARALLEL) -m long

# The clients have timing of their own, so a test that fails is shown and then run once more.
test-hosts: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[hosts-test]'
	$(BIN)/python -m tests.real_hosts -q -n auto || $(BIN)/python -m tests.real_hosts -q --last-failed
	$(BIN)/pytest -q -n auto tests/sandbox/real_projects.py

bench: .venv/.installed
	for name in decisions shell mcp_proxy hook server isolation relations limits sandbox records; do \
	  $(BIN)/python -m benchmarks.$$name || exit; \
	done

mutants: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[prove]'
	$(BIN)/mutmut run
	$(BIN)/mutmut results

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[mcp]'
	touch $@

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.demo

$(BIN)/python:
	$(PYTHON) -m venv .venv
