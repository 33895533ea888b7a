PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# Processes with a thread each are quicker than one with several.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -ra --dist loadfile
# The tests start hundreds of Python processes, each of which would compile all its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run graph test lint unit integration

run: .venv/installed
	$(BIN)/topicmill run

# Writes dvc.yaml from the stages' declarations, and prints the manual's diagram.
graph: .venv/installed
	$(BIN)/python -m topicmill.pipeline.prepare

test: lint unit integration

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports

unit: .venv/installed-for-tests
	$(PYTEST) -n 2 -m "not integration"

# A third process works while the others wait for servers. Files go in the order of their names,
# so that no long one is left to the end.
integration: .venv/installed-for-tests
	$(PYTEST) -n 3 -m integration --no-loadscope-reorder --durations 10

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-for-tests: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[test]" --no-compile
	touch $@ .venv/installed
