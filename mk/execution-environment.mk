# The collection as AWX runs it.
.PHONY: test-runner

test-runner: setup .lab/tools/runner
	$(BIN)/pytest -v tests/runner

.lab/tools/runner:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet ansible-builder ansible-runner
