"""The text of docs/slurm-findings.md."""

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.codes import ERRORS, WARNINGS


def _table(codes):
    return "| Code | Meaning |\n|---|---|\n" + "".join(f"| `{code}` | {text} |\n" for code, text in codes.items())


def page():
    return f"""<!-- Made by `make generate` from plugins/module_utils/_slurm/conf/codes.py. -->
# Findings about Slurm's files

[`slurm_validate`](slurm-validate.md) gives each finding one of these codes. A code never changes, so a playbook may
select by it. The wording of a message may change.

## Errors

The release's own daemon would refuse the file.

{_table(ERRORS)}
## Warnings

The daemon would accept the file, but probably not as you meant it. In an inventory, these are errors:
`cluster-name-too-long`, `gres-count-mismatch`, `option-repeated`, `partition-several-defaults`, `plugin-fails-later`,
`state-volatile`, and `program-unusable` unless the hosts may have their own program.

{_table(WARNINGS)}"""
