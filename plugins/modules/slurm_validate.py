#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The slurm_validate module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_validate
short_description: Check Slurm's configuration files without Slurm
version_added: 0.1.0
author: The batchyard maintainers (!UNKNOWN)
description:
  - Reads a C(slurm.conf) as Slurm does, with the C(cgroup.conf), C(gres.conf), C(job_container.conf), C(topology.conf)
    and C(slurmdbd.conf) beside it, and reports every problem with its file, line, cause and fix.
  - It also reads C(topology.yaml), C(resources.yaml) and C(namespace.yaml), where the host's Python has PyYAML.
    Elsewhere each gets a warning.
  - An error is something that the release's own daemon would refuse, and fails the task. A warning is something that
    it would accept, but probably not as you meant.
  - It needs no Slurm on the host, and changes nothing. Name a newer release to learn what an upgrade would break.
options:
  path:
    description:
      - The C(slurm.conf) to check, under any name. Give this or O(content).
      - A file with the name of one of the other files, such as C(gres.conf), is checked alone, as that kind of file.
    type: path
  content:
    description:
      - The text itself, such as a template's result. It is kept out of logs, because it may hold a password.
      - Without O(dest) it is a C(slurm.conf) with no folder, so only its Includes of absolute paths are read.
    type: str
  dest:
    description:
      - Where O(content) will be installed. It is checked as if it were there, with the files beside it, and the name
        says which kind of file it is. Nothing is written.
      - The path need not exist. While it does not, as on a first install, a missing Include is only a warning.
    type: path
  slurm_version:
    description:
      - The Slurm release to validate for, such as V(24.11) or V(23.02.8). Put it in quotes.
      - The module knows 21.08 to 26.05. Any other release gets a warning.
    type: str
    default: "24.11"
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Shows what it changed in diff mode.
    support: none
notes:
  - It does not check whether a path, a user, a host or a third-party plugin exists.
  - A file of more than 64 MiB, with what it includes, is refused.
"""

EXAMPLES = r"""
- name: Check the live configuration
  batchyard.cluster.slurm_validate:
    path: /etc/slurm/slurm.conf
    slurm_version: "23.02"

- name: Check a file before it is installed
  batchyard.cluster.slurm_validate:
    content: |
      CgroupPlugin=autodetect
      ConstrainCores=yes
    dest: /etc/slurm/cgroup.conf

- name: Learn what an upgrade would break, without failing
  batchyard.cluster.slurm_validate:
    path: /etc/slurm/slurm.conf
    slurm_version: "25.11"
  register: upgrade
  failed_when: false
"""

RETURN = r"""
valid:
  description: Whether no finding is an error.
  returned: whenever the arguments are usable
  type: bool
slurm_version:
  description: The release that the files were validated for.
  returned: whenever the arguments are usable
  type: str
  sample: "24.11"
findings:
  description: Every problem, in order of file and line.
  returned: whenever the arguments are usable
  type: list
  elements: dict
  contains:
    severity:
      description: V(error) or V(warning).
      type: str
    code:
      description: The kind of problem. Codes never change; C(docs/slurm-findings.md) lists them.
      type: str
      sample: option-unknown
    message:
      description: The cause and the fix. It never shows a password.
      type: str
    file:
      description: The file that has the problem, or V(<content>).
      type: str
    line:
      description: The line, from 1. It is null when the whole file is meant.
      type: int
"""

import gc
from types import ModuleType

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._findings import ERROR, warning_lines
from ..module_utils._slurm.conf.checks import check
from ..module_utils._slurm.conf.reader import read_config, read_content
from ..module_utils._slurm.software.versions import parse_version, version_text

_ERRORS_IN_SUMMARY = 20


def _pyyaml() -> ModuleType | None:
    try:
        import yaml
    except ImportError:
        return None
    return yaml


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path"},
            "content": {"type": "str", "no_log": True},
            "dest": {"type": "path"},
            "slurm_version": {"type": "str", "default": "24.11"},
        },
        mutually_exclusive=[("path", "content"), ("path", "dest")],
        required_one_of=[("path", "content")],
        supports_check_mode=True,
    )
    try:
        version = parse_version(module.params["slurm_version"])
    except ValueError as error:
        module.fail_json(msg=f"slurm_version: {error}")

    # A large file makes many small objects and no garbage, and the garbage collector would take a third of the time.
    gc.disable()
    path, content = module.params["path"] or module.params["dest"], module.params["content"]
    config = read_config(path, version, _pyyaml(), text=content) if path else read_content(content or "", version)
    findings = check(config, version)
    errors = [str(finding) for finding in findings if finding.severity == ERROR]
    result = {
        "changed": False,
        "valid": not errors,
        "slurm_version": version_text(version),
        "findings": [finding._asdict() for finding in findings],
    }
    for line in warning_lines(findings):
        module.warn(line)
    if errors:
        heading = f"Slurm {version_text(version)} would refuse this configuration. Errors: {len(errors)}."
        module.fail_json(msg="\n".join([heading, *errors[:_ERRORS_IN_SUMMARY]]), **result)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
