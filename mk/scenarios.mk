# The scenarios that are too slow for `make test`. One alone: make scenario-kills LAB_SUITE=bookworm
.PHONY: test-live test-work test-sweep test-faults test-takeover test-parts test-cgroups test-newest test-dnf
.PHONY: test-day-two test-dumps test-large-site test-manual

# $(call on-both-suites,SCENARIOS)
on-both-suites = for suite in bookworm trixie; do $(MAKE) $(1:%=scenario-%) LAB_SUITE=$$suite || exit; done

test-live: scenario-upgrade
	$(call on-both-suites,live_changes repairs kills state_move)
	$(MAKE) scenario-safety LAB_SUITE=bookworm

test-work:
	$(call on-both-suites,work sealed stalls lockouts full_cluster)

test-sweep:
	$(call on-both-suites,sweep)

test-day-two: test-dumps
	$(call on-both-suites,recovery restore maintenance review)
	$(MAKE) scenario-busy_nodes

# The lab's hosts have MariaDB, so this one takes MySQL. It needs micromamba.
test-dumps: setup $(TOOLS)/mysql
	PATH=$(CURDIR)/$(TOOLS)/mysql/bin:$$PATH $(BIN)/pytest -q tests/judges/test_dumps.py

$(TOOLS)/mysql:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge mysql-server=8.4 mysql-client=8.4

test-faults: scenario-faults

# It needs 8 GiB and 20,000 free process numbers. For a smaller machine: make test-large-site NODES=100
test-large-site: scenario-large_site

test-manual: scenario-manual

# Slurm 26.05 comes from Debian's testing suite.
test-newest: scenario-new_release
	$(MAKE) $(addprefix scenario-,default live_changes accounting accounts lockouts full_cluster safety sealed yaml_files) LAB_SUITE=forky

test-dnf: scenario-dnf

# Needs the repository's history, which a shallow clone lacks.
test-takeover: scenario-takeover

test-parts: scenario-without_munge scenario-vault
	$(call on-both-suites,accounting accounts people site_parts failover)

# Containers cannot give slurmd cgroups, so this one boots an emulated virtual machine.
test-cgroups: setup
	$(BIN)/pytest -v tests/machine
