"""Whatever shape a layered variable has, the answer is findings or a configuration, and never an exception."""

import json
import os
import random

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._findings import has_errors
from ansible_collections.batchyard.cluster.plugins.plugin_utils._offline.page.page import page
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.inventory.cluster import read_inventory
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.inventory.variables import LAYERED
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations import offline
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations.site.converge import converge

from tests import surveys
from tests.in_process import run_on

# Per variable. A rare shape takes some hundreds.
ROUNDS = int(os.environ.get("ODD_SHAPES_ROUNDS", "30"))
HOSTS = "[slurm_controller]\nctl\n[slurm_database]\nctl\n[slurm_rest]\nctl\n[slurm_compute]\nc1\nc2"
NODE = {"CPUs": 4, "RealMemory": 8000, "MemSpecLimit": 100, "Features": ["a"], "Gres": "nic:1", "Port": 7000}
# Damage to something valid reaches further than random data does.
VALID = {
    "slurm_config": {
        "ClusterName": "a",
        "SlurmctldHost": ["ctl"],
        "SlurmUser": "slurm",
        "SlurmdPort": 7000,
        "SlurmdSpoolDir": "/var/spool/d",
        "SelectType": "select/cons_tres",
        "MaxMemPerCPU": 500,
        "GresTypes": ["nic"],
        "AuthAltParameters": ["disable_token_creation"],
        "NodeSet": {"s": {"Nodes": "c1"}},
        "DownNodes": {"c2": {"State": "DOWN"}},
    },
    "slurm_partitions": {"DEFAULT": {"MaxMemPerNode": 900}, "a": {"groups": ["slurm_compute"], "Nodes": "c1"}},
    "slurm_nodes": {"DEFAULT": NODE, "x[1-2]": {"NodeAddr": "a[1-2]", "State": "CLOUD"}, "c1": {"NodeHostname": "c1"}},
    "slurm_node_config": {**NODE, "NodeName": "{{ inventory_hostname }}", "NodeAddr": "{{ inventory_hostname }}"},
    "slurm_cgroup_config": {"ConstrainCores": True, "AllowedRAMSpace": 99.5},
    "slurm_gres_config": [
        {"NodeName": "c1", "Name": "nic", "Count": 2},
        {"AutoDetect": "nvml"},
        {"Name": "gpu", "Type": "a", "File": "/dev/nvidia[0-1]"},
    ],
    "slurm_topology": {"top": {"Switches": ["leaf"]}, "leaf": {"groups": ["slurm_compute"], "Nodes": "c1"}},
    "slurmdbd_config": {"DbdPort": 6819, "StorageHost": "localhost", "StoragePass": "p", "LogFile": "/var/log/d/log"},
    "slurm_accounts": {"a": {"Parent": "b", "GrpTRES": {"cpu": 1}}, "b": {"Fairshare": 2, "QOS": ["normal"]}},
    "slurm_users": {"u": {"DefaultAccount": "root", "accounts": {"root": {"Partition": "batch", "MaxJobs": 1}}}},
    "slurm_qos": {"q": {"MaxTRES": {"cpu": 1}, "UsageFactor": 0.5, "Flags": ["DenyOnLimit"], "MaxWall": "1:00"}},
    "slurm_reservations": {
        "r": {
            "StartTime": "2030-10-07T14:00",
            "Duration": "02:00:00",
            "Flags": ["WEEKLY"],
            "Users": ["u"],
            "NodeCnt": 1,
        },
        "s": {"StartTime": "now", "EndTime": "2030-10-07", "Accounts": ["root"], "groups": ["slurm_compute"]},
    },
    "slurm_files": {"p": {"content": "#!/bin/sh\n", "mode": "0755", "setting": "Prolog"}, "q": {"src": "hosts"}},
    "slurm_packages": {"compute": ["slurmd"], "client": ["slurm-client"]},
    "slurm_os_map": {"Debian": {"slurm_config": {"KillWait": 1}, "slurm_gres_config": [{"AutoDetect": "nvml"}]}},
}
ODD = [
    {},
    [],
    None,
    "",
    0,
    -1,
    65536,
    1.5,
    True,
    "x",
    "[",
    "²",
    [None],
    [[]],
    [{}],
    [1],
    {"x": None},
    {"x": {}},
    {1: 2},
]


def damaged(rng, data):
    """A copy with one fault, at any depth."""
    if isinstance(data, (dict, list)) and data and rng.random() < 0.8:
        key = rng.choice(list(data) if isinstance(data, dict) else range(len(data)))
        copy, chance = data.copy(), rng.random()
        if chance < 0.1:
            del copy[key]
        elif chance < 0.2 and isinstance(data, dict):
            copy[rng.choice([f"{key}+", f"{key}-", f"{key}!", str(key).lower(), "", 1, None])] = copy.pop(key)
        else:
            copy[key] = damaged(rng, data[key])
        return copy
    return rng.choice([*ODD, [data], {"x": data}])


def thinned(rng, data):
    """A copy that lacks entries at every depth. One missing entry alone is often covered by its neighbours."""
    if isinstance(data, dict):
        return {key: thinned(rng, value) for key, value in data.items() if rng.random() < 0.6}
    return [thinned(rng, item) for item in data if rng.random() < 0.6] if isinstance(data, list) else data


def as_yaml(data):
    """Unlike JSON, it has keys that are not text."""
    if isinstance(data, dict):
        return "{" + ", ".join(f"{as_yaml(key)}: {as_yaml(value)}" for key, value in data.items()) + "}"
    return f"[{', '.join(map(as_yaml, data))}]" if isinstance(data, list) else json.dumps(data)


def errors_of(inventory):
    """Offline, and then in a plan, which alone reads some of the settings."""
    run = run_on(inventory.folder)
    models, findings = offline.offline_models(run)
    errors = [finding for finding in findings if finding.severity == "error"]
    if not errors:
        assert offline.rendered(models[0]).files["slurm.conf"]
        assert page(run, models, [], findings, [])
    observed = {host: surveys.bare(host, surveys.DEBIAN_13, host == "ctl") for host in ("ctl", "c1", "c2")}
    planned = converge(read_inventory(run), surveys.play_of(observed), check_mode=False)
    assert planned.procedures or has_errors(planned.findings)
    return errors


@pytest.mark.parametrize("variable", LAYERED)
def test_an_odd_shape_never_raises(inventory, variable):
    inventory.write("hosts", HOSTS)
    inventory.write("group_vars/all.yml", as_yaml({variable: VALID[variable]}))
    assert not errors_of(inventory)
    rng = random.Random(variable)
    for _ in range(ROUNDS):
        layers = {}
        for name in (variable, f"{variable}__higher")[: rng.randint(1, 2)]:
            layers[name] = thinned(rng, VALID[variable]) if rng.random() < 0.6 else VALID[variable]
            for _ in range(rng.choice([0, 0, 1, 1, 3])):
                layers[name] = damaged(rng, layers[name])
        other = rng.choice(list(VALID))
        text = as_yaml({other: damaged(rng, VALID[other]), **layers})
        inventory.write("group_vars/all.yml", text)
        try:
            errors_of(inventory)
        except Exception as failure:
            raise AssertionError(text) from failure
