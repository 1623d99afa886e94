"""One story, told in order: each test starts from the cluster that the last one left."""

import json
import re

HOSTS = ("ctl", "n1", "n2")


def declare(site, block="b1", power=10, base_path="none"):
    """The lab's nodes may not mount anything, so base_path turns the namespaces off. Without power, no resources."""
    resources = [{"resource": "power", "mode": "MODE_1", "layers": [{"nodes": ["n[1-2]"], "count": power}]}]
    variables = {
        "slurm_config": {"NamespaceType": "namespace/linux", "PrologFlags": "Contain"},
        "slurm_partitions": {"tight": {"groups": ["slurm_compute"], "Topology": "racks", "Default": True}},
        "slurm_topology": {
            "fabric": {"cluster_default": True, "tree": {"leaf": {"groups": ["slurm_compute"]}}},
            "racks": {"block": {"BlockSizes": [1, 2], block: {"Nodes": "n1"}, "b2": {"Nodes": "n2"}}},
        },
        "slurm_files": {
            "namespace.yaml": {"content": f"defaults: {{base_path: {base_path}}}\n"},
            "resources.yaml": {"content": json.dumps(resources)} if power else None,
        },
    }
    site.write("group_vars/all.yml", json.dumps(variables))


def loaded(site):
    """The blocks, and the amounts of power, as the running slurmctld has them."""
    blocks = re.findall(r"BlockName=(\w+) ", site.sh("ctl", "scontrol show topology racks"))
    return blocks[:2], re.findall(r"Total=(\d+)", site.sh("ctl", "scontrol show licenses"))


def files(site):
    return [site.sh(host, "cd /etc/slurm && sha256sum *.yaml slurm.conf") for host in HOSTS]


def test_a_new_cluster_runs_on_the_files(site):
    declare(site)
    site.converge()
    assert loaded(site) == (["b1", "b2"], ["10"])
    assert "SwitchName=leaf" in site.sh("ctl", "scontrol show topology")


def test_an_edit_of_resources_yaml_restarts_only_slurmctld(site, job):
    slurmd = site.started("n1", "slurmd")
    declare(site, power=20)
    site.converge()
    assert loaded(site) == (["b1", "b2"], ["20"])
    assert site.started("n1", "slurmd") == slurmd


def test_a_namespace_that_fails_jobs_is_rolled_back_with_the_other_files(site, job):
    before = files(site)
    declare(site, block="renamed", power=30, base_path="/proc/nowhere")
    site.refuses().was_undone()
    assert site.works("n2", "grep -qs /proc/nowhere /var/log/slurm*/* || journalctl -u slurmd | grep /proc/nowhere")
    assert files(site) == before
    assert loaded(site) == (["b1", "b2"], ["20"])
    assert site.srun("ctl", "-w n2") == ["n2"]


def test_a_new_topology_and_a_removed_file_are_loaded(site, job):
    declare(site, block="renamed", power=None)
    site.converge().says("topology.yaml changes")
    assert loaded(site) == (["renamed", "b2"], [])
