"""Only ansible_internals.py and ansible_releases.py touch what Ansible keeps private or does not promise."""

import ast
import re
from pathlib import Path

import pytest
from ansible.errors import AnsibleActionFail
from ansible.parsing.dataloader import DataLoader

from tests.in_process import run_on

PLUGINS = Path(__file__).resolve().parents[3] / "plugins"
RELEASES = PLUGINS / "plugin_utils/_ansible/ansible_releases.py"
HOMES = (RELEASES, RELEASES.with_name("ansible_internals.py"))
UNPROMISED_MODULE = re.compile(r"ansible\.((\w+\.)*_|(context|executor|inventory|playbook|vars|plugins\.loader)\b)")
PRIVATE = re.compile(r"_(?!_)\w+|raw_get")
# A named tuple's methods and os._exit only look private.
PYTHONS_OWN = {"_replace", "_asdict", "_fields", "_field_defaults", "_make", "_exit"}


def private_uses(source):
    """A name does not say whose an object is, so any private attribute counts unless it is read from self."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from filter(UNPROMISED_MODULE.match, (package + alias.name for alias in node.names))
        elif isinstance(node, ast.Attribute) and PRIVATE.fullmatch(node.attr) and node.attr not in PYTHONS_OWN:
            if ast.unparse(node.value) not in ("self", "cls", "super()"):
                yield ast.unparse(node)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "hasattr"):
            yield from re.findall(r"'(_(?!_)[\w{}]+|raw_get)'", ast.unparse(node.args[1]))
        elif isinstance(node, ast.ClassDef):
            # A base that no import names may be any of Ansible's classes.
            yield from (ast.unparse(base) for base in node.bases if ast.unparse(base).startswith("type("))
        elif isinstance(node, ast.Constant) and str(node.value).startswith("_ansible_"):
            yield node.value


def test_no_other_file_uses_a_private_part():
    files = (path for path in PLUGINS.rglob("*.py") if path not in HOMES)
    assert [f"{path.relative_to(PLUGINS)}: {use}" for path in files for use in private_uses(path.read_text())] == []


def test_only_one_file_asks_which_release_runs():
    asking = re.compile(r"ansible\.release|ansible_version|__version__|_IS_BEFORE")
    assert [path for path in PLUGINS.rglob("*.py") if asking.search(path.read_text())] == [RELEASES]


@pytest.mark.parametrize(
    "source",
    [
        "import ansible._internal",
        "from ansible import _internal",
        "from ansible.module_utils._internal import x",
        "from ansible.vars.manager import VariableManager",
        "run.manager._inventory",
        "self._loader._vault",
        "hostvars.raw_get(host)",
        "getattr(value, '_ansible_tags_mapping', {})",
        "getattr(result, name if hasattr(result, name) else f'_{name}')",
        "class Recorder(type(inventory)): pass",
        "result.get('_ansible_verbose_always')",
    ],
)
def test_each_kind_of_use_is_noticed(source):
    assert list(private_uses(source))


def test_nothing_runs_where_values_have_no_origin(inventory, monkeypatch):
    """To the collection, a renamed attribute looks like a string that lacks it."""
    monkeypatch.setattr(DataLoader, "load", lambda *_, **__: {"name": "value"})
    with pytest.raises(AnsibleActionFail, match="vault"):
        run_on(inventory.folder)
