"""The files that slurmctld does not judge, against the programs that do: slurmd and slurmdbd."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables.yaml_files import YAML_FILES

from .cases import site_files, we_accept

BASE = site_files("small")["slurm.conf"] + "SelectType=select/cons_tres\nGresTypes=gpu,mps,disk\n"
GRES_LINES = [
    "Name=gpu File=/dev/zero",
    "NodeName=n[1-4] Name=gpu Type=a100 File=/dev/zero,/dev/full Count=2",
    "Name=gpu File=/dev/zero Count=2",
    "Name=gpu Files=/dev/zero Count=1",
    "Name=gpu File=/dev/zero\nName=mps File=/dev/zero Count=100",
    "Name=gpu MultipleFiles=/dev/zero,/dev/full",
    "Name=gpu MultipleFiles=/dev/zero",
    "Name=gpu File=/dev/null MultipleFiles=/dev/zero,/dev/full",
    "Name=gpu File=/dev/tty[2-1]",
    "Name=gpu File=/dev/zero Cores=0",
    "Name=gpu File=/dev/zero Cores=first",
    "Name=gpu File=/dev/zero Colour=green",
    "Name=gpu File=/dev/zero Flags=nvidia_gpu_env,no_gpu_env",
    "Name=disk Count=10G Flags=CountOnly",
    "Name=disk Count=10GiB",
    "Name=disk Count=ten",
    "Name=disk Count=1.5G",
    "Name=fpga Count=1",
    "File=/dev/zero Name=gpu",
    "NodeName=n1 Type=a100",
    "AutoDetect=off",
    "AutoDetect=magic",
    "AutoDetect=off Name=gpu File=/dev/zero",
]
DBD = "DbdHost=ctl\nStorageType=accounting_storage/mysql\n"
DBD_FILES = [
    DBD,
    "DbdHost=ctl\n",
    "StorageType=accounting_storage/mysql\n",
    *(
        DBD + line + "\n"
        for line in (
            *("SlurmctldPidFile=/run/x.pid", "StoragePass=two words", 'StoragePass="two words"', r"StoragePass=a\#b"),
            *("PurgeJobAfter=12months", "PurgeJobAfter=12", "PurgeJobAfter=1year", "PurgeJobAfter=30d"),
            *("DebugLevel=loud", "DebugLevel=4", "DebugFlags=DB_Job", "DebugFlags=Jobs", "DbdPort=70000"),
            *("ArchiveJobs=on", "DisableCoordDBD=yes", "MaxQueryTimeRange=soon", "PrivateData=secrets"),
            *("StorageType=accounting_storage/slurmdbd", "CommunicationParameters=DisableIPv4", "AuthType=auth/mung"),
        )
    ),
]
NAMESPACES = [
    *("", "[", "{}", "defaults: {}", "defaults: /tmp", "default: {base_path: none}"),
    *(
        f"defaults: {{{settings}}}"
        for settings in (
            *("base_path: none", "base_path: /var/tmp, shared: maybe", "clone_ns_flags: [CLONE_NEWPID, NOPE]"),
            *("clone_ns_script_wait: 5", "clone_ns_script_wait: soon", "dirs: '/tmp,/x'", "dirs: [/tmp, /x]"),
            *("dir_confs: [{path: /x, tmpfs: true}]", "dir_confs: [{tmpfs: true}]"),
        )
    ),
    *(
        f"node_confs: [{{{settings}}}]"
        for settings in ("nodes: [n1]", "options: {}", "nodes: [n1], options: {}", "nodes: ['n[2-1]'], options: {}")
    ),
]


@pytest.mark.parametrize("text", NAMESPACES)
def test_namespace_yaml_gets_slurmds_verdict(slurm, version, release, tmp_path, text):
    if release < YAML_FILES["namespace.yaml"].since:
        pytest.skip("This release has no namespace.yaml.")
    config = BASE + "NamespaceType=namespace/linux\nPrologFlags=Contain\nSlurmdSpoolDir=/tmp\n"
    files = {"slurm.conf": config, "cgroup.conf": "CgroupPlugin=disabled\n", "namespace.yaml": text + "\n"}
    started = "slurmd started on"
    log = slurm.ask(files, ["slurmd", "-D", "-N", "n1"], until=started)["log"]
    assert we_accept(files, version, tmp_path) == (started in log), log


@pytest.mark.parametrize("text", GRES_LINES)
def test_gres_conf_gets_slurmds_verdict(slurm, version, tmp_path, text):
    files = {"slurm.conf": BASE, "gres.conf": text + "\n"}
    log = slurm.ask(files, ["slurmd", "-G", "-N", "n1"])["log"]
    assert we_accept(files, version, tmp_path) == ("fatal" not in log), log


@pytest.mark.parametrize("text", DBD_FILES)
def test_slurmdbd_conf_gets_slurmdbds_verdict(slurm, version, tmp_path, text):
    files = {"slurm.conf": BASE, "slurmdbd.conf": text}
    # There is no database, so it is accepted if slurmdbd gets as far as looking for one.
    looked = "mysql_real_connect failed"
    log = slurm.ask(files, ["slurmdbd", "-D"], until=looked)["log"]
    assert we_accept(files, version, tmp_path) == (looked in log), log
