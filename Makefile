PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The plugin never falls back to the stand-in by itself, so the demo chooses here, and says so.
CBM ?= $(or $(shell command -v codebase-memory-mcp),builtin)

# The versions that docs/clients.md describes.
CLIENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 opencode-ai@1.19.5 @google/gemini-cli@0.72.0

.PHONY: demo test test-clients lint

demo: $(VENV)/.test
	$(BIN)/pytest conftest_examples/quickstart -q --cbm-sha=HEAD --cbm-binary="$(CBM)"

test: $(VENV)/.test
	$(BIN)/pytest -n auto -q

test-clients: $(VENV)/.test
	npm install --silent --no-save --prefix $(VENV)/clients $(CLIENTS)
	CBM_CLIENTS="$(abspath $(VENV))/clients/node_modules/.bin" $(BIN)/pytest -n auto -q tests/agents/clients/test_real.py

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
