"""A password inside a value is never shown, and hiding it changes no plan."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._secrets import is_named_like_password
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.codes import shown
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.redaction import without_passwords
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.daemons import RequiredAction
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.model.files import site_file_without_passwords
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations import offline
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.file_changes import diffs
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.summary import plan_lines

from tests import surveys
from tests.in_process import run_on

HOSTS = ["ctl", "c1", "c2", "c3", "g1", "g2"]


def settings(password="hunter2", wait=30, host="es"):
    return f"""
    slurm_config:
      JobCompType: jobcomp/elasticsearch
      JobCompLoc: http://ada:{password}@{host}:9200/slurm
      JobCompParams: ["sasl.password={password} x#y", timeout=5]
      KillWait: {wait}
    """


@pytest.mark.parametrize(
    ("line", "hidden"),
    [
        ("JobCompLoc=http://ada:pw@es/a", "JobCompLoc=http://(hidden)@es/a"),
        ("jobcomploc = http://ada:p@w@es/a", "jobcomploc = http://(hidden)@es/a"),
        ("JobCompLoc=http://ada:p/w+=@es/a", "JobCompLoc=http://(hidden)@es/a"),
        ("JobCompLoc=http://es/?api_token=pw&a=1", "JobCompLoc=http://es/?api_token=(hidden)&a=1"),
        ("JobCompParams=a=1,password=p&w\\#,b=2", "JobCompParams=a=1,password=(hidden),b=2"),
        ('JobCompParams="a=1,secret=p w"', 'JobCompParams="a=1,secret=(hidden)"'),
        ("JobCompParams=a=1,\\\n token=pw\\\n,b=2", "JobCompParams=a=1,\\\n token=(hidden)\\\n,b=2"),
        ("StorageParameters=SSL_CA=/a,token=pw", "StorageParameters=SSL_CA=/a,token=(hidden)"),
        ("ProfileInfluxDBHost=https://ada:pw@db", "ProfileInfluxDBHost=https://(hidden)@db"),
        ("KillWait=1\n#JobCompLoc=http://ada:pw@es", "KillWait=1\n#JobCompLoc=http://(hidden)@es"),
        ("KillWait=1\nWaitTime=1\nNewKey=token=pw", "KillWait=1\nWaitTime=1\nNewKey=token=(hidden)"),
    ],
)
def test_a_password_inside_a_value_is_hidden(line, hidden):
    assert without_passwords(f"{line}\n") == without_passwords(f"{hidden}\n") == f"{hidden}\n"


@pytest.mark.parametrize(
    "text",
    [
        "JobCompLoc=http://es:9200/a@b\n",
        "AccountingStoragePass=/run/munge/global.socket\n",
        "AuthAltParameters=jwt_key=/etc/slurm/jwt.key,max_token_lifespan=60,disable_token_creation\n",
        "#!/bin/sh\nname=a\nfile=b\ntoken=$1\n",
        'local token="a"\nname = "http://a:b@c"\nreturn token\n',
        "token=$(cat /run/token)\nexport token\n",
    ],
)
def test_scripts_and_values_without_a_password_stay_whole(text):
    assert site_file_without_passwords(text.encode()) == text.encode()


@pytest.mark.parametrize(
    "name",
    [
        *("StoragePass", "munge_key", "x.storepass", "x.token", "hadoop.zk.auth", "yarn.resourcemanager.zk-auth"),
        *("fs.s3a.access.key", "fs.s3a.secret.key", "ldap.bind.password.old", "fs.azure.account.key.store"),
        *("yarn.scheduler.capacity.ldap.password", "yarn.scheduler.capacity.s3.secret.key"),
    ],
)
def test_a_name_like_a_password_is_recognised(name):
    assert is_named_like_password(name)


@pytest.mark.parametrize(
    "name",
    ["x.bypass", "yarn.scheduler.capacity.root.secret.capacity", "yarn.resourcemanager.delegation.token.max-lifetime"],
)
def test_other_names_are_not(name):
    assert not is_named_like_password(name)


def test_a_message_hides_a_password_that_its_cut_would_split():
    assert "pw" not in shown(f"http://ada:{'pw' * 60}@es")


def test_neither_rendered_files_nor_findings_show_one(inventory):
    rendering = inventory.render(all=settings())
    assert "JobCompLoc=http://(hidden)@es:9200/slurm" in rendering.lines()
    assert "hunter2" not in f"{offline.rendered(rendering.models[0]).files} {rendering.findings}"
    refused = inventory.render(all=settings(wait="http://ada:hunter2@es"))
    assert refused.errors
    assert "hunter2" not in str(refused.findings)


def plan(inventory, observed, text):
    inventory.write("group_vars/all.yml", text)
    (made,) = surveys.planner(run_on(inventory.folder), observed).plans
    return made


@pytest.fixture
def running(inventory):
    bare = {host: surveys.bare(host, is_controller=host == "ctl") for host in HOSTS}
    observed = surveys.converged(plan(inventory, bare, settings()), "24.11.5")
    controller = observed["ctl"]["controller"]
    surveyed = {name: without_passwords(text) for name, text in controller["files"].items()}
    controller["files"] = controller["state"]["files"] = surveyed
    return observed


def test_a_converged_cluster_with_one_has_no_work(inventory, running):
    assert not plan(inventory, running, settings()).has_work


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"wait": 40}, "KillWait 30 -> 40"),
        ({"host": "new"}, "JobCompLoc http://(hidden)@es:9200/slurm -> http://(hidden)@new:9200/slurm"),
    ],
)
def test_a_plan_shows_only_what_changed(inventory, running, change, text):
    made = plan(inventory, running, settings(**change))
    assert [difference.text for difference in made.differences] == [text]
    assert "hunter2" not in f"{plan_lines(made)} {diffs(made)}"


def test_a_change_of_only_the_password_is_applied(inventory, running):
    made = plan(inventory, running, settings(password="hunter3"))
    assert made.action == RequiredAction.RECONFIGURE
    assert "hunter3" in made.files["slurm.conf"]
    assert "hunter" not in f"{plan_lines(made)} {diffs(made)}"


@pytest.mark.parametrize("password", ["a{{hunter2}}b", "a{%hunter2%}", "{{a hunter2"])
def test_jinja_does_not_quote_a_password_with_braces(inventory, password):
    inventory.write("hosts", "[slurm_controller]\nctl\n[slurm_database]\nctl\n[slurm_compute]\nc1")
    said = inventory.render(all=f"slurmdbd_config: {{StoragePass: '{password}'}}").only("layer-template")
    assert "hunter2" not in said
    assert "!unsafe" in said
