"""One story, told in order: each test starts from the cluster that the last one left."""

DECLARED = 'slurm_nodes: {"compute[0-255]": {CPUs: 2}}\n'
HOSTS = "[slurm_controller]\nhead\n[slurm_compute]\n{}\n"


def resolve_absent_nodes(site, host):
    """To addresses on the host's own loopback, where nothing answers as those nodes."""
    entries = "".join(f"127.0.{1 + n // 200}.{2 + n % 200} compute{n}\n" for n in range(3, 256))
    site.sh(host, "cat >>/etc/hosts", stdin=entries)


def test_declared_names_that_do_not_resolve_are_named_before_anything_is_changed(site):
    site.write("group_vars/all.yml", DECLARED)
    site.refuses().says("all.yml:1", "compute[2-255] do not resolve", "DNS entries", "State: CLOUD or State: FUTURE")
    assert not site.works("head", "ls /etc/slurm/slurm.conf /var/lib/batchyard")


def test_a_live_node_that_others_cannot_find_is_named(site):
    site.write("host_vars/compute1.yml", "slurm_node_config: {NodeAddr: nowhere.invalid}")
    site.sh("compute0", "cp /etc/hosts /root/hosts && echo '127.0.1.1 head' >>/etc/hosts")
    outcome = site.refuses()
    site.sh("compute0", "cat /root/hosts >/etc/hosts")
    outcome.says(
        "nowhere.invalid does not resolve on compute[0-1],head", "head resolves to a loopback address on compute0"
    )


def test_two_machines_of_256_run_a_job_and_a_third_joins_with_slurm_conf_unchanged(site):
    site.write("group_vars/all.yml", DECLARED)
    site.add_hosts("head", "compute2")
    resolve_absent_nodes(site, "head")
    site.converge()
    assert site.srun("head", "-N2") == ["compute0", "compute1"]
    before, controller = site.slurm_conf("head"), site.started("head", "slurmctld")
    assert "NodeName=compute[0-255] CPUs=2\n" in before

    site.write("hosts", HOSTS.format("compute[0:2]"))
    site.converge()
    assert site.slurm_conf("head") == site.slurm_conf("compute2") == before
    assert site.started("head", "slurmctld") == controller
    assert site.srun("head", "-N3") == ["compute0", "compute1", "compute2"]


def test_hosts_whose_hostnames_are_not_their_names_run_jobs(site):
    site.lab.discard("compute2")
    site.add_hosts("head", "gpu1=vm-9", "gpu2=vm-3")
    site.write("hosts", HOSTS.format("compute[0:1]\ngpu[1:2]"))
    # The 254 declared nodes go.
    site.consents()
    assert "SlurmctldHost=vm-7(head)\n" in site.slurm_conf("gpu1")
    assert "NodeName=gpu[1-2] NodeHostname=vm-[9,3] NodeAddr=gpu[1-2] " in site.slurm_conf("gpu1")
    assert site.srun("head", "-w gpu1") == ["vm-9"]
    assert site.srun("head", "-w gpu2") == ["vm-3"]


def test_a_failed_dimm_is_reported_and_taken_over_only_on_request(site):
    site.write("hosts", HOSTS.format("compute[0:1]\ngpu[1:2]"))
    before = site.slurm_conf("head")
    # The record is made to remember twice the memory, which is how the loss of half looks.
    double = """
import json
path = '/var/lib/batchyard/cluster.json'
record = json.load(open(path))
record['machines']['gpu2']['hardware']['RealMemory'] *= 2
json.dump(record, open(path, 'w'))
"""
    site.sh("head", "python3", stdin=double)
    site.converge().says("The hardware of gpu2 has changed (RealMemory", "slurm_remeasure=gpu2")
    assert "NodeName=gpu2 " in site.slurm_conf("head")

    site.converge("-e", "slurm_remeasure=gpu2")
    assert site.slurm_conf("head") == before
    assert site.srun("head", "-w gpu2") == ["vm-3"]


def test_old_spellings_work(site):
    site.write("hosts", HOSTS.format("compute[0:1]\ngpu[1:2]"))
    plugin = "cons_res" if "22.05" in site.sh("head", "sinfo -V") else "cons_tres"
    site.write("group_vars/all.yml", "slurm_config: {ControlMachine: head}")
    site.refuses().says("ControlMachine is head, but the hostname of the controller head is vm-7")
    site.write(
        "group_vars/all.yml", f"slurm_config: {{ControlMachine: vm-7, ControlAddr: head, SelectType: select/{plugin}}}"
    )
    site.converge()
    assert site.setting("head", "SelectType") == f"select/{plugin}"
    assert site.srun("head", "-N4") == ["compute0", "compute1", "vm-3", "vm-9"]
