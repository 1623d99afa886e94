# Moving in, against real Slurm.
.PHONY: adopt-judge adopt-live

# Any folder of slurm.conf files, or of folders that each hold one: make adopt-judge CORPUS=folder
adopt-judge: setup
	PYTHONPATH=.:collections $(BIN)/python -m tests.judges.adopt_corpus $(or $(CORPUS),tests/unit/adopt/sites)

# A cluster that was set up by hand is adopted while a job runs, and an inventory for galaxyproject.slurm is run.
adopt-live:
	$(call on-both-suites,adopt adopt_host galaxyproject)
	$(MAKE) scenario-adopt_host LAB_SUITE=forky
