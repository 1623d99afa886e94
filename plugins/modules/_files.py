#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Install a host's files, or put back what they replaced."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _files
short_description: Install a host's files, or put back what they replaced
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Each file is written atomically, after what it replaces has been saved.
options:
  change:
    description: The change that the files belong to.
    type: str
    required: true
  files:
    description: The files, as JSON. Without them, the change is undone.
    type: str
"""

EXAMPLES = r"""
- name: Install a host's files, or put back what they replaced
  batchyard.cluster._files:
    change: "{{ _slurm_host.change }}"
"""

import base64
import json
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import files
from ..module_utils._host.entry import conclude
from ..module_utils._slurm.host.node import password


def put(change: str, wanted: str | None) -> dict[str, Any]:
    if not wanted:
        return {"changed": files.restore(change)}
    entries = [{**entry, "content": base64.b64decode(entry["content"])} for entry in json.loads(wanted)]
    for entry in entries:
        if entry["path"].endswith(f"/{password.FILE_NAME}"):
            entry["content"] = password.filled(entry["content"], Path(entry["path"]))
    files.install(change, entries)
    return {"changed": True}


def main() -> None:
    module = AnsibleModule({"change": {"type": "str", "required": True}, "files": {"type": "str", "no_log": True}})
    conclude(module, lambda: put(module.params["change"], module.params["files"]))


if __name__ == "__main__":
    main()
