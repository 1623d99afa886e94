# The collection as users get it. This needs micromamba, which installs other Pythons and actionlint under .lab/tools.
.PHONY: test-package

TOOLS := .lab/tools

test-package: setup $(TOOLS)/newest $(TOOLS)/oldest $(TOOLS)/importer
	$(TOOLS)/newest/bin/actionlint
	$(TOOLS)/newest/bin/pytest -q tests/unit/core
	$(BIN)/pytest -v tests/package

$(TOOLS)/newest:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge python=3.13 pip actionlint
	$@/bin/pip install --quiet ansible-core ansible-builder pytest

$(TOOLS)/oldest:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge python=3.9

# It pins old versions of what the other tools need.
$(TOOLS)/importer:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet galaxy-importer
