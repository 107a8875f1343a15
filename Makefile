PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

# The main job. Pass options as in: make run ARGS="--data creditcard"
run: .venv/has-package
	$(BIN)/python scripts/train.py $(ARGS)

test: .venv/has-tools
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/has-package: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

.venv/has-tools: .venv/has-package
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[test,lint]"
	touch $@
