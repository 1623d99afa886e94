"""Large inventories: racks of 50 hosts, each rack with its own layers and partition."""

from tests.playbooks import Inventory

RACK = 50
# What sets one host apart from the next.
PLAIN, HOST_VARS, JINJA = "", "a host_vars file each", "Jinja for each"


def large(folder, hosts, shape=PLAIN, is_measured=False):
    inventory = Inventory(folder)
    racks = range(hosts // RACK)
    groups = "".join(f"[r{rack}]\nr{rack}n[01:{RACK}]\n" for rack in racks)
    children = "".join(f"r{rack}\n" for rack in racks)
    inventory.write("hosts", f"[slurm_controller]\nlocalhost\n{groups}[slurm_compute:children]\n{children}")
    # CLOUD, so that a real slurmctld starts without resolving names that do not exist.
    declared = "" if is_measured else "CPUs: 64, RealMemory: 50000, State: CLOUD, "
    inventory.write(
        "group_vars/all.yml",
        f"""
        cpus: 64
        memory: 50000
        slurm_config: {{PrivateData: cloud, SuspendTime: 600, SuspendProgram: /bin/true, ResumeProgram: /bin/true}}
        slurm_node_config: {{{declared}Features: [ib]}}
        slurm_partitions: {{all: {{Nodes: ALL, Default: true}}}}
        """,
    )
    if shape == JINJA:
        inventory.write("group_vars/slurm_compute.yml", 'slurm_node_config: {NodeAddr: "ib-{{ inventory_hostname }}"}')
    for rack in racks:
        layers = f"slurm_node_config: {{Features+: [r{rack}]}}\nslurm_partitions: {{p{rack}: {{groups: [r{rack}]}}}}"
        inventory.write(f"group_vars/r{rack}.yml", f"rack: r{rack}\n{layers}")
        for number in range(1, RACK + 1) if shape == HOST_VARS else ():
            inventory.write(
                f"host_vars/r{rack}n{number:02}.yml", f"slurm_node_config: {{NodeAddr: 10.1.{rack}.{number}}}"
            )
    return inventory
