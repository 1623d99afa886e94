#!/usr/bin/python
"""Stands in for a module that would read or change this machine. It appends its arguments to the file in $RECORD."""

import json
import os

from ansible.module_utils.basic import AnsibleModule, _load_params

names = [name for name in _load_params() if not name.startswith("_")]
module = AnsibleModule({name: {"type": "raw"} for name in names}, supports_check_mode=True)
with open(os.environ["RECORD"], "a") as record:
    record.write(json.dumps(module.params) + "\n")
module.exit_json(changed=True, survey=json.dumps({"clock": [0]}))
