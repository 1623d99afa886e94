#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Render an inventory into a folder."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _render
short_description: (Private) Render an inventory into a folder
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Validates first, and contacts no host.
options:
  dest:
    description: The folder to write the files into.
    type: str
    default: ""
  base:
    description: An earlier rendering to compare with.
    type: str
    default: ""
  markdown:
    description: The file for that comparison as Markdown.
    type: str
    default: ""
  needs:
    description: Which of the two folders is required. With the findings callback, O(dest) is optional.
    type: str
    choices: [dest, base]
    default: dest
"""

EXAMPLES = r"""
- name: Render an inventory into a folder
  batchyard.cluster._render:
    dest: /tmp/rendered
"""
