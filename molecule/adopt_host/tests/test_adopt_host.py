"""One story, told in order: each test starts from the cluster that the last one left."""

import re
from pathlib import Path

import pytest
import yaml

from tests.live import MUNGE_KEY, Site, assert_hidden, eventually
from tests.playbooks import Inventory

HOSTS = ("ctl", "n1", "n2")
PASSWORD = "k3pt-on/the.host#9"
PROLOG = "#!/bin/sh\n# {{ not Jinja }}\nrun-parts /etc/slurm/prolog.d\n"
EVERYWHERE = {
    "/etc/slurm/slurm.conf": """\
ClusterName=legacy
SlurmctldHost=ctl
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmctldLogFile=/var/log/slurm/ctld.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=ctl
AccountingStorageEnforce=associations,limits,qos
JobSubmitPlugins=lua
Prolog=/etc/slurm/prolog.sh
Epilog=/usr/local/sbin/epilog
Include conf.d/nodes.conf
Include /srv/site/%c.conf
""",
    "/etc/slurm/conf.d/nodes.conf": "NodeName=n1 CPUs=4 RealMemory=900 Gres=gpu:1\n"
    "NodeName=n2 CPUs=4 RealMemory=900 Gres=gpu:2\n",
    "/srv/site/legacy.conf": "PartitionName=short Nodes=n[1-2] Default=YES\nPartitionName=long Nodes=n2\n",
    "/etc/slurm/plugstack.conf": "include /etc/slurm/spank.d/*.conf\n",
    "/etc/slurm/spank.d/none.conf": "# No plugin yet.\n",
}
ON_NODES = {
    "/etc/slurm/prolog.sh": PROLOG,
    "/etc/slurm/prolog.d/10-mark": "#!/bin/sh\ntouch /tmp/prolog-$SLURM_JOB_ID\n",
    "/usr/local/sbin/epilog": "#!/bin/sh\ntrue\n",
}
OWN = {
    "ctl": {
        "/etc/slurm/job_submit.lua": "function slurm_job_submit() return 0 end\n"
        "function slurm_job_modify() return 0 end\n",
        "/etc/slurm/slurmdbd.conf": "DbdHost=localhost\nSlurmUser=slurm\nStorageType=accounting_storage/mysql\n"
        "LogFile=/var/log/slurm/dbd.log\nPidFile=/run/slurmdbd.pid\nStorageUser=acct\nStorageLoc=acct\n"
        + "storagepass = {} # since 2019\n".format(PASSWORD.replace("#", "\\#")),
    },
    "n1": {**ON_NODES, "/etc/slurm/gres.conf": "Name=gpu File=/dev/zero\n"},
    "n2": {**ON_NODES, "/etc/slurm/gres.conf": "Name=gpu File=/dev/full\nName=gpu File=/dev/zero\n"},
}
DATABASE = f"CREATE DATABASE acct; GRANT ALL ON acct.* TO acct@localhost IDENTIFIED BY '{PASSWORD}';"
ACCOUNTS = """\
add qos high Priority=10 MaxWall=2-00:00:00 MaxTRESPerUser=cpu=8,mem=500G Flags=DenyOnLimit UsageFactor=1.5
add qos spare GraceTime=90 MaxJobsPerUser=2
modify qos normal set MaxSubmitJobsPerUser=100
add account science GrpTRES=cpu=100 Organization=faculty
add account physics Parent=science Fairshare=20 Description=particles QOS=normal,high
add user deploy Account=physics DefaultQOS=high
add user deploy Account=science MaxJobs=3 Fairshare=parent
add user ada Account=science Partition=long AdminLevel=Operator
add user bob Account=physics QOS=spare
modify user where Name=deploy Account=science set QOS+=spare
add coordinator Account=physics Names=ada
"""
SHOWN = """scontrol show config; scontrol -o show nodes; scontrol -o show partitions
for what in association qos 'account withcoord' user; do sacctmgr -P show $what; done"""
VOLATILE = re.compile(
    r"^(Configuration data as of|BOOT_TIME|HASH_VAL|NEXT_JOB_ID).*|\b(CPULoad|FreeMem|\w*(Start|Busy|Boot)Time)=\S+",
    re.MULTILINE,
)
FILES = "find /etc/slurm /etc/munge /srv /var/lib/batchyard -printf '%p %C@\\n' 2>&1 | sort"


def described(site):
    return VOLATILE.sub("", site.sh("ctl", SHOWN)).splitlines()


def set_up(site):
    install = "DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends slurmdbd mariadb-server"
    site.sh("ctl", f"apt-get -qq update && {install} && systemctl start mariadb")
    site.sh("ctl", "mariadb", stdin=DATABASE)
    key = site.sh("ctl", f"base64 {MUNGE_KEY}")
    # From Debian 13 on, slurmd wants cgroups unless told otherwise, and a container's are read-only.
    cgroup = "ConstrainCores=no\n" if "22.05" in site.sh("ctl", "slurmd -V") else "CgroupPlugin=disabled\n"
    for host in HOSTS:
        script = [f"echo '{key}' | base64 -d >{MUNGE_KEY}", "systemctl restart munge"]
        for path, text in {**EVERYWHERE, **OWN[host], "/etc/slurm/cgroup.conf": cgroup}.items():
            mode = 600 if "slurmdbd" in path else 755 if text.startswith("#!") else 644
            script.append(f"install -D -m {mode} /dev/null {path}; cat >{path} <<'END'\n{text}END")
        site.sh(host, "sh -e", stdin="\n".join(script) + "\n")
    site.sh("ctl", "chown slurm /etc/slurm/slurmdbd.conf; systemctl enable slurmdbd; systemctl restart slurmdbd")
    eventually(lambda: site.works("ctl", "sacctmgr -n show cluster"))
    site.sh("ctl", "sacctmgr -i add cluster legacy")
    site.sh("ctl", "sh -e", stdin="".join(f"sacctmgr -i {line} </dev/null\n" for line in ACCOUNTS.splitlines()))
    for host in HOSTS:
        site.sh(host, f"systemctl enable --now {'slurmctld' if host == 'ctl' else 'slurmd'}")
    eventually(lambda: site.lab.run("ctl", "sinfo -h -p short -t idle -o %D").stdout.strip() == "2")


@pytest.fixture(scope="module")
def site():
    """The cluster, as the inventory that only reaches its hosts sees it."""
    site = Site("adopt_host", Path(__file__).parents[1] / "inventory")
    try:
        set_up(site)
    except AssertionError as failure:
        logs = [site.lab.run(host, "journalctl -n 20 -u 'slurm*'; tail /var/log/slurm/*").stdout for host in HOSTS]
        pytest.fail("\n".join([str(failure), *logs]))
    return site


@pytest.fixture(scope="module")
def job(site):
    return site.run_job("ctl", "-w n2 --gres=gpu:1"), eventually(lambda: site.lab.run("n2", "pgrep -x sleep").stdout)


@pytest.fixture(scope="module")
def adopted(site, tmp_path_factory):
    """Without the lab's connections, which adopt has to carry over."""
    inventory = Inventory(tmp_path_factory.mktemp("adopt_host") / "inventory")
    inventory.env = site.env
    return inventory


def test_one_command_reads_the_site_changes_nothing_and_shows_no_secret(site, job, adopted):
    before = [site.sh(host, FILES) for host in HOSTS]
    outcome = site.succeeds("adopt", "-vvv", "-e", f"adopt_host=ctl adopt_dest={adopted.folder}")
    files = {path: path.read_text() for path in sorted(adopted.folder.rglob("*")) if path.is_file()}
    written = "".join(f"--- {path}\n{text}" for path, text in files.items())
    warnings = re.findall(r"(?m)^\[WARNING\].*", outcome.output)
    print(written, *warnings, sep="\n")

    assert [site.sh(host, FILES) for host in HOSTS] == before
    for text in (outcome.output, written):
        assert_hidden(site.key("ctl"), text)
        assert "k3pt" not in text
    assert files[adopted.folder / ".files/prolog.sh"] == PROLOG
    variables = yaml.safe_load(files[adopted.folder / "group_vars/slurm_controller.yml"])
    carried = {"job_submit.lua", "plugstack.conf", "prolog.d/10-mark", "prolog.sh", "spank.d/none.conf"}
    assert set(variables["slurm_files"]) == carried
    assert variables["slurm_qos"]["high"]["Priority"] == 10
    assert set(variables["slurm_users"]) == {"ada", "bob", "deploy"}
    said = "\n".join(warnings)
    # A list that adds to its parent's must not be declared as if it were the whole list.
    declared = variables["slurm_users"]["deploy"]["accounts"]["science"]
    assert (declared.get("QOS"), declared.get("QOS+")) == (None, ["spare"])
    assert variables["slurm_users"]["bob"]["accounts"]["physics"]["QOS"] == ["spare"]
    assert variables["slurm_accounts"]["physics"]["QOS"] == ["high", "normal"]
    assert "ctl:/etc/slurm/slurm.conf:17: /usr/local/sbin/epilog is not in the folder" in said
    assert variables["slurm_accounts"]["physics"]["Coordinators"] == ["ada"]
    assert not re.search("would run|adopt-file-differs|adopt-host-unread|adopt-password-needed", said)


def test_site_yml_with_pruning_keeps_the_job_the_settings_and_the_accounts(site, job, adopted):
    before, (number, process) = described(site), job
    outcome = adopted.succeeds("site.yml", "--diff", "-e", "slurm_prune_accounts=true")
    print(outcome.output)

    assert "Include" not in site.slurm_conf("n1")
    assert "k3pt" not in outcome.output
    assert "Unable to parse" not in outcome.output
    assert site.job_state("ctl", number) == "RUNNING"
    assert site.lab.run("n2", "pgrep -x sleep").stdout == process
    after = described(site)
    assert after == before, "\n".join(sorted(set(before) ^ set(after)))


def test_the_database_the_devices_and_the_scripts_work_from_the_new_files(site, job, adopted):
    second = adopted.succeeds("site.yml", "-e", "slurm_prune_accounts=true")
    assert second.changed == 0, second.output
    site.sh("ctl", "systemctl restart slurmdbd")
    eventually(lambda: "physics" in site.lab.run("ctl", "sacctmgr -nP show account").stdout)
    for node, devices in (("n1", ["/dev/zero"]), ("n2", ["/dev/full", "/dev/zero"])):
        lines = site.sh(node, f"grep '^NodeName={node} ' /etc/slurm/gres.conf")
        assert re.findall(r"File=(\S+)", lines) == devices
    number = site.sh("ctl", "timeout 60 srun -w n1 --gres=gpu:1 printenv SLURM_JOB_ID", user="deploy")
    assert site.works("n1", f"test -e /tmp/prolog-{number}")
