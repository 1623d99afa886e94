"""docs/findings.md lists exactly the codes that the inventory, the plan and the operations raise."""

import re
from pathlib import Path

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.codes import ERRORS, WARNINGS

ROOT = Path(__file__).resolve().parents[3]
SOURCE = ROOT / "plugins/plugin_utils"
# Codes reach a finding through many helpers, so every string with a code's form counts, except in these.
FILES_OF_OTHER_NAMES = {"_offline/explain/yarn.py", "_offline/page/yarn.py"}


def codes_in_the_source():
    names = (path.relative_to(SOURCE).as_posix() for path in SOURCE.rglob("*.py"))
    ours = (name for name in names if not name.startswith("_yarn/") and name not in FILES_OF_OTHER_NAMES)
    texts = ((SOURCE / name).read_text() for name in ours)
    return {code for text in texts for code in re.findall(r'"([a-z]+(?:-[a-z]+)+)"', text)}


def codes_on_the_page():
    """Only a row with a severity, a cause and a fix counts."""
    row = r"^\| `([a-z-]+)` \| (?:error|warning)[^|]* \| [^|]+ \| [^|]+ \|$"
    return re.findall(row, (ROOT / "docs/findings.md").read_text(), re.MULTILINE)


def test_every_code_in_the_source_is_on_the_page():
    # The source also names codes of slurm_validate, which has a page of its own.
    assert codes_in_the_source() - {*codes_on_the_page(), *ERRORS, *WARNINGS} == set()


def test_every_code_on_the_page_is_in_the_source_and_stands_once():
    listed = codes_on_the_page()
    assert sorted(listed) == sorted(codes_in_the_source().intersection(listed))
