# The oldest, the pinned and the newest ansible-core. package.mk, which is read first, says how they are installed.
# One alone: make test-ansible ANSIBLE_RELEASES=.lab/tools/ansible-2.16
.PHONY: test-ansible test-ansible-unit test-ansible-lab

ANSIBLE_RELEASES ?= $(TOOLS)/ansible-2.16 .venv $(TOOLS)/newest

# $(call on-each-release,PYTEST ARGUMENTS). The tests run the ansible-playbook that lies beside their Python.
on-each-release = for release in $(ANSIBLE_RELEASES); do \
	$$release/bin/pip freeze | grep ansible.core && $$release/bin/pytest $(1) || exit; done

test-ansible: test-ansible-unit test-ansible-lab

test-ansible-unit test-ansible-lab: setup $(filter $(TOOLS)/%,$(ANSIBLE_RELEASES))

test-ansible-lab: $(TOOLS)/oldest $(TOOLS)/python-3.6

test-ansible-unit:
	$(call on-each-release,-q tests/unit)

test-ansible-lab:
	$(call on-each-release,-v tests/releases)

# The system's Python on RHEL 8.
$(TOOLS)/python-3.6:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge python=3.6

$(TOOLS)/ansible-%:
	$(call install-tools,python=3.12,'ansible-core==$*.*')
