PYTHON ?= python3
VENV ?= .venv
ZFS ?= 2.1
BIN := $(VENV)/bin

.PHONY: run test lint lab-test lab-test-long prometheus-test screenshots dev pyz

run: $(VENV)/.run
	@$(BIN)/baytop $(ARGS)

test: $(VENV)/.test
	$(BIN)/pytest -n 2 $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lab-test: dev pyz
	LAB_ZFS=$(ZFS) $(BIN)/pytest -m 'lab and not long' tests/lab $(ARGS)

lab-test-long: dev pyz
	LAB_ZFS=$(ZFS) $(BIN)/pytest -m lab tests/lab $(ARGS)

prometheus-test: dev
	$(BIN)/pytest -m prometheus tests/packaging $(ARGS)

screenshots: dev
	$(BIN)/pip install --quiet -c constraints.txt -e '.[screenshots]'
	$(BIN)/python -m screenshots.make

dev: $(VENV)/.dev

pyz: $(VENV)/.run
	$(BIN)/python packaging/build_pyz.py baytop.pyz

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit("baytop needs Python 3.9 or newer" if sys.version_info < (3, 9) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[pyz]'
	touch $@

$(VENV)/.test: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[test]'
	touch $@ $(VENV)/.run

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@ $(VENV)/.run $(VENV)/.test
