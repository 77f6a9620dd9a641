PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint lab-test dev pyz

run: $(VENV)/.run
	@$(BIN)/baytop $(ARGS)

test: dev
	$(BIN)/pytest -n 2 $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lab-test: dev
	$(BIN)/pytest -m lab tests/lab $(ARGS)

dev: $(VENV)/.dev

pyz: $(VENV)/.run
	$(BIN)/python packaging/build_pyz.py baytop.pyz

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit("baytop needs Python 3.11 or newer" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@ $(VENV)/.run
