"""The table of codes has exactly those that the source raises, and docs/findings.md is generated from it."""

import re

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.codes import ERRORS, WARNINGS
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.inventory import codes

from tests.generated import assert_current
from tests.playbooks import ROOT

SOURCE = ROOT / "plugins/plugin_utils"
# Codes reach a finding through many helpers, so every string with a code's form counts, except for these.
OTHER_FILES = (
    "_yarn/",
    "_offline/explain/yarn.py",
    "_offline/page/yarn.py",
    "_slurm/inventory/codes.py",
    "_slurm/access/",
)
OTHER_WORDS = {"try-restart", "batchyard-bytecode"}


def column(group, severity):
    return ", ".join(f"`{name}`" for name, code in group.items() if code.severity in (severity, "either"))


def table(groups):
    lines = (
        f"| {fault} | {column(group, 'error')} | {column(group, 'warning')} |\n" for fault, group in groups.items()
    )
    return "| What is wrong | Errors | Warnings |\n|---|---|---|\n" + "".join(lines)


def test_the_table_has_the_codes_of_the_source():
    paths = (path for path in SOURCE.rglob("*.py") if not path.relative_to(SOURCE).as_posix().startswith(OTHER_FILES))
    raised = {code for path in paths for code in re.findall(r'"([a-z]+(?:-[a-z]+)+)"', path.read_text())} - OTHER_WORDS
    # The source also names codes of slurm_validate, which has a table of its own.
    assert raised - {*codes.CODES, *ERRORS, *WARNINGS} == set()
    assert codes.CODES.keys() - raised == set()


def test_the_page_is_current():
    page = (ROOT / "docs/findings.md").read_text()
    tables = iter(codes.TABLES)
    assert_current("docs/findings.md", re.sub(r"(?m)(^\|.*\n)+", lambda _: table(next(tables)), page))
