# Each prints rows for docs/performance.md. Run them on an idle machine: make bench GALAXYPROJECT=PATH
.PHONY: bench bench-offline bench-growth bench-live bench-change bench-accounts bench-layers bench-hosts bench-nodes bench-playbooks

bench: bench-live bench-hosts bench-nodes bench-playbooks bench-accounts bench-offline bench-growth bench-layers yarn-speed

bench-offline: setup
	PYTHONPATH=collections $(BIN)/python -m tests.bench.offline

bench-growth: setup
	PYTHONPATH=collections $(BIN)/python -m tests.bench.growth

bench-live: setup
	$(BIN)/python -m tests.bench.live $(GALAXYPROJECT)

# The rows of bench-live that need only five hosts and no other role.
bench-change: setup
	$(BIN)/python -m tests.bench.live --change

bench-hosts bench-nodes: bench-%: setup
	$(BIN)/python -m tests.bench.scale $*

bench-playbooks: setup
	$(BIN)/python -m tests.bench.playbooks

bench-accounts: setup
	PYTHONPATH=collections $(BIN)/python -m tests.bench.accounts

# package.mk, which is read later, says how the other releases are installed. They need micromamba.
bench-layers: setup .lab/tools/community .lab/tools/ansible-2.16 .lab/tools/newest
	$(BIN)/python -m tests.bench.layers .lab/tools/community .venv .lab/tools/ansible-2.16 .lab/tools/newest

# The package ansible has community.general, and this release of that still runs on ansible-core 2.16.
.lab/tools/community: | setup
	$(BIN)/pip install --quiet --no-deps --no-compile --target $@ 'ansible==12.*'
