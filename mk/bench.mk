# Each prints rows for docs/performance.md. Run them on an idle machine: make bench GALAXYPROJECT=PATH
.PHONY: bench bench-offline bench-live

bench: bench-live bench-offline yarn-speed

bench-offline: setup
	PYTHONPATH=collections $(BIN)/python -m tests.bench.offline

bench-live: setup
	$(BIN)/python -m tests.bench.live $(GALAXYPROJECT)
