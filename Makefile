PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

export MOLECULE_GLOB := molecule/*/molecule.yml

SCENARIOS := default debian12 growth two_clusters safety

.PHONY: test setup lint unit generate judges scenarios gpu-site demo clean
# Two runs of one scenario would share a lab.
.NOTPARALLEL:

test: lint unit judges scenarios gpu-site

setup: .venv/installed

.venv/installed: requirements-dev.txt
	@echo "Installing the development tools into .venv"
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || $(PYTHON) -c 'import lab.podman as p; p.install_packages(["python3-venv"])'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement $<
	touch $@

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/ansible-lint

unit: setup
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile tests/unit

# The code's table of variables comes first, because the rest is made with it.
generate: setup
	GENERATE=1 $(BIN)/pytest -q tests/unit/core/test_variables.py
	GENERATE=1 $(BIN)/pytest -q $$(grep -rl --include='test_*.py' tests.generated tests/unit) -k 'current or golden'

# Real Slurm programs give their verdicts, each in a container without a network.
judges: setup
	$(BIN)/pytest -q tests/judges/test_hostlists.py

scenarios: $(SCENARIOS:%=scenario-%)

scenario-%: setup
	$(BIN)/molecule --base-config .config/molecule/config.yml test --scenario-name $*

gpu-site: setup
	$(BIN)/pytest -q tests/sites/test_examples.py -k gpu_site

demo: setup
	$(BIN)/python -m lab demo

clean:
	$(PYTHON) -m lab clean

# The slow targets, one file for each subject.
include $(wildcard mk/*.mk)
