# The yarn role against real Hadoop. These need mvn and micromamba, and install jars and a JDK under .lab/hadoop.
# Choose the ResourceManagers' version with, for example: make yarn-scenario YARN_LAB_HADOOP=3.3

YARN_LAB_HADOOP ?= 3.4

.PHONY: yarn-scenario

yarn-scenario:
	$(MAKE) scenario-yarn YARN_LAB_HADOOP=$(YARN_LAB_HADOOP)
