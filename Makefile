PYTHON ?= python$(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/installed
export PATH := $(BIN):$(PATH)

.PHONY: install demo test test-docs test-cluster test-ui test-install lint bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --constraint constraints.txt --editable ".[dev,server]"
	touch $@

demo: $(INSTALLED)
	bash examples/demo.sh

test: $(INSTALLED)
	"$(BIN)/pytest" --numprocesses auto --maxprocesses 4 --dist loadfile

test-docs: $(INSTALLED)
	"$(BIN)/pytest" -m docs --numprocesses auto --maxprocesses 4 tests/system

test-cluster: $(INSTALLED)
	"$(BIN)/pytest" -m cluster tests/system

test-ui: $(INSTALLED)
	"$(BIN)/pytest" -m browser tests/system

test-install: $(INSTALLED)
	"$(BIN)/pytest" -m install tests/system

lint: $(INSTALLED)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

bench: $(INSTALLED)
	bash benchmarks/all.sh
