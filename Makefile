PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: test setup lint unit

test: lint unit

setup: .venv/installed

.venv/installed: requirements-dev.txt
	@echo "Installing the development tools into .venv"
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement $<
	touch $@

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/ansible-lint

unit: setup
	$(BIN)/pytest -q tests/unit

# The slow targets, one file for each subject.
include $(wildcard mk/*.mk)
