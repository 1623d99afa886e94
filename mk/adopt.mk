# adopt against real Slurm 22.05 and 24.11, and adopt_host against 26.05 too.
.PHONY: adopt-judge adopt-live

# Any folder of slurm.conf files, or of folders that each hold one: make adopt-judge CORPUS=folder
adopt-judge: setup
	PYTHONPATH=.:collections $(BIN)/python -m tests.judges.adopt_corpus $(or $(CORPUS),tests/unit/adopt/sites)

# A cluster that was set up by hand is adopted and converged while a job runs.
adopt-live:
	$(call on-both-suites,adopt adopt_host)
	$(MAKE) scenario-adopt_host LAB_SUITE=forky
