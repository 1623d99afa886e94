import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations import offline

from tests.in_process import run_on
from tests.playbooks import Inventory

HOSTS = """
[slurm_controller]
ctl
[cpu]
c[1:3]
[gpu]
g[1:2]
[slurm_compute:children]
cpu
gpu
"""


class Rendering:
    def __init__(self, run):
        self.models, self.findings = offline.offline_models(run)
        self.errors = [finding for finding in self.findings if finding.severity == "error"]

    def lines(self, name="slurm.conf", cluster=0):
        assert not self.errors, self.errors
        text = offline.rendered(self.models[cluster]).files[name]
        return [line for line in text.splitlines() if line and not line.startswith("#")]

    def only(self, code):
        """The one finding with this code, as `file:line: message`."""
        (finding,) = [finding for finding in self.findings if finding.code == code]
        return f"{finding.file.rpartition('/')[2]}:{finding.line}: {finding.severity}: {finding.message}"


class Offline(Inventory):
    def render(self, **files):
        """Each keyword is a group, and its value the text of that group's variables."""
        for group, text in files.items():
            self.write(f"group_vars/{group}.yml", text)
        return Rendering(run_on(*self.sources))


@pytest.fixture
def inventory(tmp_path):
    offline_inventory = Offline(tmp_path / "inventory")
    offline_inventory.write("hosts", HOSTS)
    return offline_inventory
