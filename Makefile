PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The plugin never falls back to the stand-in by itself, so the demo chooses here, and says so.
CBM ?= $(or $(shell command -v codebase-memory-mcp),builtin)

# The versions that docs/clients.md describes.
CLIENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 opencode-ai@1.19.5 @google/gemini-cli@0.72.0

.PHONY: demo docs test test-clients test-lowest test-slow lint

demo: $(VENV)/.test
	$(BIN)/pytest conftest_examples/quickstart -q --cbm-sha=HEAD --cbm-binary="$(CBM)"

docs: $(VENV)/.test
	$(BIN)/python docs/generate.py

test: $(VENV)/.test
	$(BIN)/pytest -n auto --dist worksteal -q -m "not slow"

test-slow: $(VENV)/.test
	$(BIN)/pytest -n auto --dist worksteal -q -m slow

test-clients: $(VENV)/.test
	npm install --silent --no-save --prefix $(VENV)/clients $(CLIENTS)
	CBM_CLIENTS="$(abspath $(VENV))/clients/node_modules/.bin" $(BIN)/pytest -n auto -q tests/agents/clients \
		tests/report/test_html_browser.py

# Enough of the tests to reach every dependency.
LOWEST := tests/agents/test_loop.py tests/agents/test_prices.py tests/agents/clients/test_audit.py \
	tests/agents/clients/test_saved_logs.py tests/cli/test_run.py tests/conditions/test_file_tools.py \
	tests/run/test_conditions.py tests/spec tests/truth tests/agents/test_probe.py

test-lowest:
	$(PYTHON) -m venv $(VENV)/lowest
	$(PYTHON) .ci/lowest.py > $(VENV)/lowest/constraints.txt
	$(VENV)/lowest/bin/python -m pip install --quiet -c $(VENV)/lowest/constraints.txt --editable ".[test]"
	$(VENV)/lowest/bin/pytest -n auto -q $(LOWEST)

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
