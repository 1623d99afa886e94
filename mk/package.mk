# The collection as users get it. This needs micromamba, which installs other Pythons and actionlint under .lab/tools.
.PHONY: test-package sanity

TOOLS := .lab/tools

test-package: setup sanity $(TOOLS)/newest $(TOOLS)/oldest $(TOOLS)/importer $(TOOLS)/changelog
	$(TOOLS)/newest/bin/actionlint
	$(BIN)/pytest -v tests/package

# About four minutes. ansible-test installs its own tools under ~/.ansible/test. To do so it downloads get-pip.py from
# ci-files.testing.ansible.com; without access to that host, it says where to save the script by hand.
sanity: setup
	$(BIN)/pytest -v --exitfirst tests/sanity

# $(call install-tools,CONDA PACKAGES,PIP PACKAGES). The unit tests import the benchmarks, and so their peers.
define install-tools
micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge pip $(1)
$@/bin/pip install --quiet pytest python-hostlist clustershell $(2)
endef

$(TOOLS)/newest:
	$(call install-tools,python=3.13 actionlint,ansible-core ansible-builder)

$(TOOLS)/oldest:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge python=3.9

# It pins old versions of what the other tools need.
$(TOOLS)/importer:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet galaxy-importer

$(TOOLS)/changelog:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet antsibull-changelog
