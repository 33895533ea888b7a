PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# Processes with a thread each are quicker than one with several.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -ra --dist loadfile --no-loadscope-reorder
# The tests start hundreds of Python processes, each of which would compile all its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run graph reference site test kernels lint unit integration

run: .venv/installed
	$(BIN)/topicmill run

# Writes dvc.yaml from the stages' declarations, and prints the manual's diagram.
graph: .venv/installed
	$(BIN)/python -m topicmill.pipeline.prepare

# Writes docs/reference/ from the code.
reference: .venv/installed
	$(BIN)/python -m docs.make_reference

# The manual as a searchable site, in site/.
site: | $(BIN)/python
	$(INSTALL) ".[site]"
	$(BIN)/mkdocs build --strict

# mypy keeps one core busy, and the other compiles meanwhile. A third test process works while the
# others wait for servers.
test: .venv/installed-for-tests
	$(MAKE) -j 2 lint kernels
	$(PYTEST) -n 3 --durations 20

# Or each of the first tests' processes would compile numba's kernels, and the imports, for itself.
kernels: .venv/installed-for-tests
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tests.warm_up

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports

unit: .venv/installed-for-tests
	$(PYTEST) -n 2 -m "not integration"

integration: .venv/installed-for-tests
	$(PYTEST) -n 3 -m integration --durations 10

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-for-tests: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[test]" --no-compile
	touch $@ .venv/installed
