# yarn_validate against real Hadoop. These need mvn and micromamba, and install jars and JDKs under .lab/hadoop.
# Narrow a run with, for example: make yarn-judge YARN_JUDGE="3.4 --starts 500"

YARN_JUDGE ?=
YARN_PYTHON := PYTHONPATH=collections $(BIN)/python -m

.PHONY: yarn-judge yarn-judge-whole yarn-judge-running yarn-record yarn-record-running yarn-speed
.PHONY: yarn-judge-refresh yarn-record-refresh

yarn-judge: setup
	$(YARN_PYTHON) tests.judges.hadoop.compare $(YARN_JUDGE)

yarn-judge-whole: setup
	$(YARN_PYTHON) tests.judges.hadoop.compare --whole --starts 200 --refreshes 50 --copies 1 $(YARN_JUDGE)

yarn-record: setup
	$(YARN_PYTHON) tests.judges.hadoop.compare --record $(YARN_JUDGE)

yarn-judge-running: setup
	$(YARN_PYTHON) tests.judges.hadoop.running_compare $(YARN_JUDGE)

yarn-record-running: setup
	$(YARN_PYTHON) tests.judges.hadoop.running_compare --record $(YARN_JUDGE)

yarn-speed: setup
	$(YARN_PYTHON) tests.judges.hadoop.speed

yarn-judge-refresh: setup
	$(YARN_PYTHON) tests.judges.hadoop.refresh_compare $(YARN_JUDGE)

yarn-record-refresh: setup
	$(YARN_PYTHON) tests.judges.hadoop.refresh_compare --record $(YARN_JUDGE)
