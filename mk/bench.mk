# Each prints rows for docs/performance.md. Run them on an idle machine: make bench GALAXYPROJECT=PATH
.PHONY: bench bench-offline bench-growth bench-live bench-change bench-accounts

bench: bench-live bench-accounts bench-offline bench-growth yarn-speed

bench-offline: setup
	PYTHONPATH=collections $(BIN)/python -m tests.bench.offline

bench-growth: setup
	PYTHONPATH=collections $(BIN)/python -m tests.bench.growth

bench-live: setup
	$(BIN)/python -m tests.bench.live $(GALAXYPROJECT)

# The rows of bench-live that need only five hosts and no other role.
bench-change: setup
	$(BIN)/python -m tests.bench.live --change

bench-accounts: setup
	PYTHONPATH=collections $(BIN)/python -m tests.bench.accounts
