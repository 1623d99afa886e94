#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The yarn_validate module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: yarn_validate
short_description: Check a capacity-scheduler.xml without Hadoop
version_added: 0.1.0
description:
  - Says whether YARN's CapacityScheduler would load a file, and with O(previous), whether it would refresh to it.
  - Reports every finding in one pass, each with its line, cause and fix. Fails when any is an error.
  - Needs no Java and no cluster, uses no network and changes nothing.
author: The batchyard maintainers (!UNKNOWN)
options:
  path:
    description: The capacity-scheduler.xml to check. Give this or O(content).
    type: path
  content:
    description: The XML itself. It has no folder, so its includes need absolute paths.
    type: str
  hadoop_version:
    description:
      - The Hadoop release line to validate for, one of 2.7, 2.10 and 3.1 to 3.5. V(3.3.6) counts as V(3.3).
      - Quote it. YAML reads an unquoted 2.10 as 2.1.
    type: str
    default: "3.5"
  previous:
    description:
      - The file that the ResourceManager runs now. With it, the module also checks that a refresh would work.
      - If it does not exist, as on a first install, that is a warning, and so is a missing O(yarn_site).
    type: path
  yarn_site:
    description:
      - The cluster's yarn-site.xml, for its maximum allocations, resource types and switches.
        A resource-types.xml beside it is read too.
      - Without it, Hadoop's defaults apply, but ACLs are taken to be on, and the cluster to have no administrators.
    type: path
  cluster_size:
    description: The total resources of the cluster's nodes. With it, each queue's size is returned in MB and cores.
    type: dict
    aliases: [yarn_cluster_size]
    suboptions:
      memory:
        description: The total memory, in MB, of the nodes that have no label.
        type: int
        required: true
      vcores:
        description: The total cores of the nodes that have no label.
        type: int
        required: true
      labels:
        description: A map from each node label to the total C(memory) and C(vcores) of its nodes.
        type: dict
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Returns what has changed when in diff mode.
    support: none
"""

EXAMPLES = r"""
- name: Check a file for the newest Hadoop
  batchyard.cluster.yarn_validate:
    path: capacity-scheduler.xml

- name: Check that the running ResourceManager would take a new file
  batchyard.cluster.yarn_validate:
    content: "{{ lookup('ansible.builtin.file', 'capacity-scheduler.xml') }}"
    previous: /etc/hadoop/conf/capacity-scheduler.xml
    yarn_site: /etc/hadoop/conf/yarn-site.xml
    hadoop_version: "3.3"
  register: verdict

- name: Show a queue's share of the cluster
  ansible.builtin.debug:
    var: verdict.queues['root.prod']['absolute-capacity']
"""

RETURN = r"""
valid:
  description: Whether there is no finding of severity V(error).
  returned: always
  type: bool
hadoop_version:
  description: The Hadoop release line that the file was validated for.
  returned: when the version is known
  type: str
  sample: "3.5"
findings:
  description: Errors first, then warnings, each by file and line.
  returned: always
  type: list
  elements: dict
  contains:
    severity:
      description: V(error) if Hadoop would refuse the file, V(warning) if it would accept a likely mistake.
      type: str
    code:
      description: A name for the kind of finding, which never changes.
      type: str
      sample: capacity-sum
    message:
      description: The cause and the fix.
      type: str
    file:
      description: The file, or V(<content>).
      type: str
    line:
      description: The line, or null when the whole file is meant.
      type: int
queues:
  description:
    - Each queue's effective settings by full path, under Hadoop's names, with defaults and inheritance applied.
    - C(absolute-capacity) is its percentage of the cluster, or null where that depends on the cluster's size.
    - C(may-submit) and C(may-kill) have C(everyone), C(users) and C(groups), with both ACLs and the ancestors counted.
    - With O(cluster_size), there are also C(guaranteed-resources) and C(maximum-resources), and for a leaf
      C(user-resources), C(master-resources), C(running-applications) and C(running-applications-per-user).
    - Only a valid file's queues can be relied on.
  returned: always
  type: dict
  sample: {root.prod: {type: leaf, state: RUNNING, capacity: 70.0, absolute-capacity: 70.0}}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._findings import ERROR, warning_lines
from ..module_utils._yarn.hadoop.versions import NEWEST, Hadoop, UnknownVersionError
from ..module_utils._yarn.judge import judge_documents
from ..module_utils._yarn.reading.xmlfile import read_file, read_site, read_xml
from ..module_utils._yarn.running.cluster_size import SizeError, read_size

_ERRORS_IN_MESSAGE = 20


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path"},
            "content": {"type": "str"},
            "hadoop_version": {"type": "str", "default": NEWEST},
            "previous": {"type": "path"},
            "yarn_site": {"type": "path"},
            "cluster_size": {
                "type": "dict",
                "aliases": ["yarn_cluster_size"],
                "options": {
                    "memory": {"type": "int", "required": True},
                    "vcores": {"type": "int", "required": True},
                    "labels": {"type": "dict"},
                },
            },
        },
        mutually_exclusive=[("path", "content")],
        required_one_of=[("path", "content")],
        supports_check_mode=True,
    )
    path, previous, site = (module.params[name] for name in ("path", "previous", "yarn_site"))
    try:
        hadoop = Hadoop(module.params["hadoop_version"] or NEWEST)
        size = read_size("cluster_size", module.params["cluster_size"]) if module.params["cluster_size"] else None
    except (UnknownVersionError, SizeError) as problem:
        module.fail_json(msg=str(problem), valid=False, findings=[], queues={})
    verdict = judge_documents(
        read_file(path, hadoop) if path else read_xml(module.params["content"] or "", "<content>", hadoop),
        hadoop,
        previous=read_file(previous, hadoop) if previous else None,
        site=read_site(site, hadoop) if site else None,
        size=size,
    )
    result = {
        "changed": False,
        "valid": verdict.valid,
        "hadoop_version": hadoop.version,
        "findings": [finding._asdict() for finding in verdict.findings],
        "queues": verdict.queues,
    }
    for line in warning_lines(verdict.findings):
        module.warn(line)
    if not verdict.valid:
        errors = [str(finding) for finding in verdict.findings if finding.severity == ERROR]
        heading = f"Not valid for Hadoop {hadoop.version}. Errors: {len(errors)}."
        module.fail_json(msg="\n".join([heading, *errors[:_ERRORS_IN_MESSAGE]]), **result)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
