"""The text of docs/yarn-findings.md."""

from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.codes import (
    ERRORS,
    LIMITS,
    REFRESH_ERRORS,
    RUNNING_ERRORS,
    WARNINGS,
)

SECTIONS = (
    ("Errors", "The ResourceManager would refuse to start with the file, or to refresh to it.", ERRORS),
    (
        "Errors of a running ResourceManager",
        "It would load the file, and then exit or stop scheduling.",
        RUNNING_ERRORS,
    ),
    ("Errors of the role", "Hadoop would take the refresh, but the role refuses it.", REFRESH_ERRORS),
    ("Limits", "These are errors too. The file is not checked, even if Hadoop would load it.", LIMITS),
    ("Warnings", "Hadoop accepts the file, but it probably does not do what was intended.", WARNINGS),
)


def cell(text):
    return text.replace("<", "&lt;").replace("*", r"\*").replace("$", r"\$")


def page():
    lines = [
        "# YARN findings",
        "",
        "Every code that [`yarn_validate`](yarn-validate.md) reports. Codes never change. A message ends with its fix.",
        "`make generate` generates this page from `plugins/module_utils/_yarn/codes.py`.",
    ]
    for title, meaning, codes in SECTIONS:
        lines += ["", f"## {title}", "", meaning, "", "| Code | Cause |", "|---|---|"]
        lines += [f"| `{name}` | {cell(code.cause)} |" for name, code in codes.items()]
    return "\n".join(lines) + "\n"
