#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Drain Slurm nodes for maintenance, or resume them."""

from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_node
short_description: Drain Slurm nodes for maintenance, or resume them
version_added: 0.1.0
author: The batchyard maintainers (!UNKNOWN)
description:
  - Drains and resumes nodes as the playbook C(batchyard.cluster.maintain) does. Run it as root on the controller.
  - It adds a marker to the drain reason, and resumes only nodes that it or that playbook has drained. A node that an
    administrator or Slurm has taken out of service stays out of service.
  - It never ends a job, and does not take the cluster's lock.
options:
  nodes:
    description: The nodes, as a hostlist or a list of them.
    type: raw
    required: true
  state:
    description:
      - V(drained) drains the nodes, and fails if jobs still run there after O(timeout). The nodes then stay drained.
      - V(resumed) waits for the nodes to register, runs a test job on each, and puts it back into service. A node that
        fails stays drained, and the task fails.
    type: str
    choices: [drained, resumed]
    required: true
  reason:
    description: What C(sinfo -R) shows for a drained node.
    type: str
    default: maintenance
  timeout:
    description: How many seconds to wait. By default 0 for jobs to end, and 90 for nodes to register.
    type: int
  proof_user:
    description:
      - The user who runs the test job. By default that is C(nobody), with an association while the job runs.
    type: str
    default: ""
  proof_job:
    description: More sbatch options for the test job.
    type: list
    elements: str
    default: []
  config_dir:
    description: The folder of slurm.conf.
    type: path
    default: /etc/slurm
  bin_dir:
    description: Where Slurm's commands are, if they are not on root's PATH.
    type: path
    default: ""
attributes:
  check_mode:
    description: It reports what it would change, and does not wait.
    support: full
"""

EXAMPLES = r"""
- name: Drain this node, and wait up to two hours for its jobs
  batchyard.cluster.slurm_node:
    nodes: "{{ inventory_hostname_short }}"
    state: drained
    reason: new firmware
    timeout: 7200
  delegate_to: "{{ groups.slurm_controller | first }}"
  become: true

- name: Run a test job there, and resume it
  batchyard.cluster.slurm_node:
    nodes: "{{ inventory_hostname_short }}"
    state: resumed
  delegate_to: "{{ groups.slurm_controller | first }}"
  become: true
"""

RETURN = r"""
nodes:
  description: The nodes that were drained or resumed, as a hostlist.
  returned: success
  type: str
left:
  description: The nodes that were not touched because an administrator or Slurm had taken them out, with reasons.
  returned: success
  type: dict
untested:
  description: The nodes that were resumed although Slurm would run no test job there, each with the cause.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.commands import conclude
from ..module_utils._slurm.host.client import Client
from ..module_utils._slurm.host.controller import node_service


def main() -> None:
    module = AnsibleModule(
        {
            "nodes": {"type": "raw", "required": True},
            "state": {"type": "str", "required": True, "choices": ["drained", "resumed"]},
            "reason": {"type": "str", "default": "maintenance"},
            "timeout": {"type": "int"},
            "proof_user": {"type": "str", "default": ""},
            "proof_job": {"type": "list", "elements": "str", "default": []},
            "config_dir": {"type": "path", "default": "/etc/slurm"},
            "bin_dir": {"type": "path", "default": ""},
        },
        supports_check_mode=True,
    )
    given = module.params
    client = Client(f"{given['config_dir']}/slurm.conf", given["bin_dir"])

    def work() -> node_service.Result:
        task = node_service.NodeTask(client, given["nodes"], given["timeout"], module.check_mode)
        if given["state"] == "drained":
            return task.drain(given["reason"])
        return task.resume({"user": given["proof_user"], "options": given["proof_job"]}, module.warn)

    conclude(module, work)


if __name__ == "__main__":
    main()
