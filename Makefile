PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The plugin never falls back to the stand-in by itself, so the demo chooses here, and says so.
CBM ?= $(or $(shell command -v codebase-memory-mcp),builtin)

.PHONY: demo test lint

demo: $(VENV)/.test
	$(BIN)/pytest conftest_examples/quickstart -q --cbm-sha=HEAD --cbm-binary="$(CBM)"

test: $(VENV)/.test
	$(BIN)/pytest -n auto -q

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
