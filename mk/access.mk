# The model of access against real slurmdbd, MariaDB and slurmctld 22.05, 24.11 and 26.05, in containers with no network.
.PHONY: access-judge access-verdicts

ACCESS_JUDGE := PYTHONPATH=.:collections $(BIN)/python -m tests.judges.access.compare 22.05 24.11 26.05
SEED ?= 2
COUNT ?= 1000

# Policies and jobs other than the recorded ones.
access-judge: setup
	$(ACCESS_JUDGE) --seed $(SEED) --count $(COUNT)

# Asks again for the verdicts that `make test` replays.
access-verdicts: setup
	$(ACCESS_JUDGE) --record
