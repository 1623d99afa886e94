"""What packages, units and firewalls differ in, planned from written surveys."""

import base64
import json
import random

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import access, keys, storage
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.node import password
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.desired.resources import ManagedPath

from tests import surveys
from tests.runs import Simulation
from tests.surveys import HOSTS, ON, ROCKY_9, bare_cluster, plan

AUTH = "slurm_config: {AuthType: auth/slurm}"
JWKS, KEY = "/etc/slurm/slurm.jwks", "/etc/slurm/slurm.key"


def offering(package, version, system=surveys.DEBIAN_13):
    observed = bare_cluster(system)
    for survey in observed.values():
        survey["slurm"]["offered"] = {package: [version]}
    return observed


def findings(inventory, observed, variables):
    inventory.write("group_vars/all.yml", variables)
    return Simulation(inventory, observed, check_mode=True).errors


def test_a_bare_host_is_planned_for_the_release_that_it_is_offered(inventory):
    metrics = "slurm_config: {MetricsType: metrics/openmetrics}"
    assert not findings(inventory, offering("slurm-client", "26.05.5-1"), metrics)
    assert findings(inventory, offering("slurm-client", "24.11.5-4"), metrics)
    ohpc = plan(inventory, offering("slurm-ohpc", "23.11.10", ROCKY_9), all="slurm_package_source: openhpc")
    assert ohpc.model.facts.version == (23, 11)


def test_a_release_that_is_too_old_is_refused_before_it_is_installed(inventory):
    errors = findings(inventory, offering("slurm", "20.11.9", ROCKY_9), "{}")
    assert all(part in errors["version-unsupported"] for part in ("ctl is offered", " 20.11."))


@pytest.mark.parametrize(("version", "has_package"), [("21.08.5-2ubuntu1", False), ("23.11.4-1.2ubuntu5", True)])
def test_the_jwt_package_is_installed_only_where_the_release_has_one(inventory, version, has_package):
    inventory.write("rest", "[slurm_rest]\nctl")
    made = plan(inventory, offering("slurm-client", version))
    assert ("slurm-wlm-jwt-plugin" in made.work["ctl"].packages) == has_package


def test_a_sample_slurm_conf_is_no_other_cluster_and_leaves_a_configless_node(inventory):
    observed = surveys.converged(plan(inventory, bare_cluster(), all="slurm_configless: true"), "24.11.5")
    observed["c1"]["slurm"].update(controllers=["localhost"], jobs=[7])
    observed["c1"]["paths"]["/etc/slurm/slurm.conf"] = surveys.path_state(ManagedPath("sample"), 0)
    made = plan(inventory, observed)
    assert not made.errors
    assert [(path.path, path.kind) for path in made.work["c1"].paths] == [("/etc/slurm/slurm.conf", "absent")]
    observed["c1"]["units"]["slurmctld"] = ON
    assert "host-foreign" in plan(inventory, observed).errors


def test_the_sample_password_is_never_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "HOME", tmp_path)
    (tmp_path / "slurmdbd.conf").write_text("DbdHost=localhost\nStoragePass=password\n")
    request = ManagedPath(f"{tmp_path}/slurmdbd.conf", content=b"DbdHost=ctl\nStoragePass=(generated)\n").request
    assert len(base64.b64decode(password.filled(request)["content"]).rpartition(b"=")[2]) > 40


def test_firewalld_gets_a_whole_range_and_no_port_that_it_already_covers(inventory):
    made = plan(inventory, bare_cluster(open_ports=["6818-6900"]), all="slurm_config: {SlurmctldPort: 6810-6817}")
    assert (made.work["ctl"].ports, made.work["c1"].ports) == (["6810-6817", "60001-63000"], ["60001-63000"])


def test_ranges_cover_ports_as_sets_of_numbers_would():
    chance = random.Random(1)
    for _ in range(500):
        wanted, *held = (sorted(chance.choices(range(1, 15), k=2)) for _ in range(chance.randint(1, 5)))
        expected = all(any(low <= port <= high for low, high in held) for port in range(wanted[0], wanted[1] + 1))
        assert access.is_covered("{}-{}".format(*wanted), [f"{low}-{high}" for low, high in held]) == expected


def holding(observed, path, *hosts):
    for host in hosts:
        observed[host]["keys"] = {**observed[host]["keys"], path: {"fingerprint": path, "uid": 64030, "tidy": True}}
    return observed


def with_slurm_key(inventory):
    return holding(surveys.converged(plan(inventory, bare_cluster(), all=AUTH), "24.11.5"), KEY, *HOSTS)


@pytest.mark.parametrize("holders", [["ctl"], HOSTS[1:]])
def test_a_jwks_that_the_controller_or_most_hosts_have_goes_to_the_others(inventory, holders):
    observed = holding(with_slurm_key(inventory), JWKS, *holders)
    made = plan(inventory, observed)
    assert {host for host, work in made.work.items() if [key.path for key in work.keys] == [JWKS]} == {*HOSTS} - {
        *holders
    }
    assert all(work.restart for work in made.work.values())
    assert "cluster-unconverged" in Simulation(inventory, observed, "rotate").errors

    run = Simulation(inventory, holding(surveys.converged(made, "24.11.5"), JWKS, *HOSTS), "rotate")
    assert {key["path"] for host in HOSTS for key in run.one("Stage the new keys", host).every("stage_key")} == {JWKS}
    (source,) = run.one("Make the new keys", "ctl").request["keys"]
    assert json.loads(keys.generate(source["file_name"], source["size"]))["keys"][0]["alg"] == "HS256"


def test_a_stray_jwks_does_not_become_the_clusters_key(inventory):
    made = plan(inventory, holding(with_slurm_key(inventory), JWKS, "c2"))
    assert made.warnings["key-overridden"].startswith("On c2, slurm.jwks overrides")
    assert not made.has_work


def test_an_upgrade_checks_the_backup_and_rehearses_before_it_stops_anything(inventory):
    observed = surveys.converged(plan(inventory, bare_cluster()), "24.11.5")
    observed = {host: {**survey, "candidates": {"slurm-client": "26.05.5-1"}} for host, survey in observed.items()}
    spank = "Check that the new release can load the SPANK plugins"
    checks = [spank, "Check that the backup can be made", "Rehearse with the new slurmctld"]
    assert Simulation(inventory, observed, "upgrade", check_mode=True).stages("ctl") == checks
    for stage in checks:
        run = Simulation(inventory, observed, "upgrade", {(stage, "ctl"): {"error": "It cannot."}})
        assert "Nothing was changed." in run.text
        assert not [sent for sent in run.sent if "names" in sent.request or sent.every("stop", "restart")]


def test_a_sites_own_jwks_is_secret_and_restarts_the_daemons(inventory):
    def declaring(secret):
        return f"{AUTH}\nslurm_files: {{slurm.jwks: {{content: {secret}}}}}"

    first = plan(inventory, bare_cluster(), all=declaring("first-key"))
    second = plan(inventory, surveys.converged(first, "24.11.5"), all=declaring("second-key"))
    assert "slurm.jwks" not in second.model.public_files
    assert {"slurmctld", "slurmd"} == {daemon for work in second.work.values() for daemon in work.restart}
    third = plan(inventory, surveys.converged(second, "24.11.5"), all=AUTH)
    assert "slurm.jwks is removed" in third.work["c1"].restart["slurmd"]


def test_a_configless_node_may_keep_a_slurm_conf_of_the_sites_own(inventory):
    observed = surveys.converged(plan(inventory, bare_cluster(), all="slurm_configless: true"), "24.11.5")
    observed["c1"]["paths"]["/etc/slurm/slurm.conf"] = surveys.path_state(ManagedPath("", content=b"old"), 0)
    assert not plan(inventory, observed).has_work


def test_the_offer_of_a_package_that_the_site_has_replaced_does_not_count(inventory):
    own = "{slurm_version: '24.11', slurm_packages: {client: [site-slurm]}}"
    assert not findings(inventory, offering("slurm", "20.11.9", ROCKY_9), own)
