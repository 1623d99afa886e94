# Whole sites, from bare hosts.
.PHONY: test-examples test-sites sites

test-examples: setup
	$(BIN)/pytest -v tests/sites/test_examples.py

test-sites: setup
	$(BIN)/pytest -v tests/sites/test_rollback.py
	$(MAKE) sites LAB_SUITE=trixie SITES_COUNT=30
	$(MAKE) sites LAB_SUITE=bookworm
	$(MAKE) sites LAB_SUITE=forky

# One release, with other sites: make sites LAB_SUITE=trixie SITES_SEED=7 SITES_COUNT=10
sites: setup
	$(BIN)/pytest -v --numprocesses auto --maxprocesses 4 --maxschedchunk 1 tests/sites/test_generated.py
