#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Give a host its munge key, and restart munged."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _munge
short_description: Give a host its munge key, and restart munged
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - The key is written atomically, and never shown.
options:
  key:
    description: The key to install, in base64.
    type: str
  credential:
    description: A credential from another host. With it, the module only proves that this host decodes it.
    type: str
  restart:
    description: Whether to restart munged, which reads its key only when it starts.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Give a host its munge key, and restart munged
  batchyard.cluster._munge:
    restart: true
"""

import base64
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import daemons, munge
from ..module_utils._host.entry import conclude


def configure(key: str | None, credential: str | None, restart: bool) -> dict[str, Any]:
    if credential:
        munge.decode(credential)
        return {"changed": False}
    if key:
        munge.install(base64.b64decode(key))
    daemons.enable("munge")
    if restart:
        daemons.restart("munge")
    return {"changed": True}


def main() -> None:
    secret = {"type": "str", "no_log": True}
    module = AnsibleModule({"key": secret, "credential": secret, "restart": {"type": "bool", "default": False}})
    conclude(module, lambda: configure(**module.params))


if __name__ == "__main__":
    main()
