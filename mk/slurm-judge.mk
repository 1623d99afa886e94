# slurm_validate against real Slurm 22.05, 24.11 and 26.05, in containers with no network.
.PHONY: slurm-judge slurm-verdicts slurm-corpus

SLURM_JUDGE := PYTHONPATH=.:collections $(BIN)/python -m
SEED ?= 2
COUNT ?= 1000

# The option tables, the sibling files, and mutations other than the recorded ones.
slurm-judge: setup
	$(BIN)/pytest -q tests/judges/slurmctld tests/judges/reservations
	$(SLURM_JUDGE) tests.judges.slurmctld.compare 22.05 24.11 26.05 --seed $(SEED) --count $(COUNT)
	$(SLURM_JUDGE) tests.judges.slurmctld.compare 26.05 --yaml --seed $(SEED) --count $(COUNT)
	$(SLURM_JUDGE) tests.judges.slurmctld.compare_node 22.05 24.11 26.05 --seed $(SEED) --count $(COUNT)

# Asks again for the verdicts that `make test` replays.
slurm-verdicts: setup
	$(SLURM_JUDGE) tests.judges.slurmctld.compare 22.05 24.11 26.05 --record
	$(SLURM_JUDGE) tests.judges.slurmctld.compare 26.05 --yaml --record
	$(SLURM_JUDGE) tests.judges.slurmctld.compare_node 22.05 24.11 26.05 --record

slurm-corpus: setup
	$(if $(CORPUS),,$(error Name a folder of slurm.conf files: make slurm-corpus CORPUS=folder))
	$(SLURM_JUDGE) tests.judges.slurmctld.corpus $(CORPUS)
