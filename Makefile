# `make run` and `make test` need only Python 3.11 or later; they create .venv themselves.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: run test test-models lint bench constraints

# IMAGES reaches the shell as a variable, so that any character in a folder's name is safe.
run: export BORSO_RUN_IMAGES := $(patsubst ~/%,$(HOME)/%,$(value IMAGES))
run: .venv/installed
	@exec $(BIN)/borso serve $(if $(PORT),--port $(PORT)) $${BORSO_RUN_IMAGES:+"$$BORSO_RUN_IMAGES"}

test: .venv/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile -m "not models" $(TESTS)

test-models: .venv/installed-dev
	$(BIN)/pytest -m models

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.overview

constraints: $(BIN)/python
	$(INSTALL) --upgrade --upgrade-strategy eager --editable ".[dev]"
	{ head -n 1 constraints.txt; $(BIN)/python -m pip freeze --exclude-editable; } > constraints.new
	mv constraints.new constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Borso needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Borso into .venv; this takes a minute."
	$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable ".[dev]"
	@touch $@ .venv/installed
