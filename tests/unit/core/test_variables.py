"""The argument specs are the one description of the variables. The code's table and the manual follow from them."""

import re
import subprocess
import textwrap
from collections import defaultdict
from pathlib import Path

import pytest
import yaml
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.operating_systems import FAMILIES
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.inventory import variables
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn import variables as yarn

from tests.generated import assert_current

ROOT = Path(__file__).resolve().parents[3]
ROLES = ("slurm", "munge", "yarn")


def spec(role):
    return yaml.safe_load((ROOT / f"roles/{role}/meta/argument_specs.yml").read_text())["argument_specs"]["main"]


def markdown(text):
    return re.sub(r"\b[CVO]\(([^)]*)\)", r"`\1`", " ".join(text) if isinstance(text, list) else text)


def default(option):
    return yaml.safe_dump(option["default"], default_flow_style=True).splitlines()[0] if "default" in option else ""


def meaning(option):
    choices = f" One of {', '.join(f'`{choice}`' for choice in option['choices'])}." if "choices" in option else ""
    return markdown(option["description"]) + choices


def row(name, option):
    return f"| `{name}` | {default(option) and f'`{default(option)}`'} | {meaning(option)} |\n"


def option_of(described):
    """A raw variable has the type of its default, or else is text."""
    kind = described["type"] if described["type"] != "raw" else type(described.get("default", "")).__name__
    default = described.get("default", {"str": "", "int": 0, "bool": False, "list": []}[kind])
    choices = described.get("choices", []) if kind == "str" else []
    return kind, default, (default, *(choice for choice in choices if choice != default)) if choices else ()


def test_the_codes_table_of_variables_is_current():
    name = "plugins/plugin_utils/_inventory/declared.py"
    head, mark, _ = (ROOT / name).read_text().partition("# Generated from here on.\n")
    layered, lines, kinds = {*variables.LAYERED, *yarn.LAYERED, yarn.SIZE}, [], defaultdict(dict)
    for role in ROLES:
        lines.append(f"{role.upper()} = {{")
        for variable, described in spec(role)["options"].items():
            if variable not in layered:
                kind, default, choices = option_of(described)
                kinds[kind][variable] = None
                lines.append(f"{variable!r}: Option({default!r}{f', {choices!r}' if choices else ''}),")
        lines.append("}")
    aliases = {"bool": "FlagName", "int": "NumberName", "str": "TextName", "list": "ListName"}
    lines += [f"{alias} = Literal{list(kinds[kind])}" for kind, alias in aliases.items()]
    ruff = [ROOT / ".venv/bin/ruff", "format", f"--stdin-filename={name}"]
    formatted = subprocess.run(ruff, input=head + mark + "\n".join(lines), cwd=ROOT, capture_output=True, text=True)
    assert_current(name, formatted.stdout)


def test_the_specs_have_every_layered_variable_and_package_source():
    assert variables.LAYERED.keys() <= spec("slurm")["options"].keys()
    sources = {name for family in FAMILIES.values() for name in family.sources}
    assert set(spec("slurm")["options"]["slurm_package_source"]["choices"]) == sources


def table(role):
    rows = (row(name, option) for name, option in spec(role)["options"].items())
    return "| Variable | Default | Meaning |\n|---|---|---|\n" + "".join(rows)


def test_the_manuals_page_is_current():
    page = (
        "<!-- `make generate` writes this page from the roles' argument specs. -->\n# Variables\n\n"
        "All definitions of a *layered* variable are [merged](layers.md).\n"
    )
    assert_current("docs/variables.md", page + "".join(f"\n## Role {role}\n\n{table(role)}" for role in ROLES))


@pytest.mark.parametrize("role", ROLES)
def test_the_roles_readme_is_current(role):
    main = spec(role)
    text = f"""\
<!-- `make generate` writes this file from meta/argument_specs.yml. -->
# Role batchyard.cluster.{role}

{main["short_description"]}.

{markdown(main["description"])}

```yaml
{main["examples"]}```

See [Use the roles in your own playbook](../../docs/how-to/use-the-roles.md) and [the manual](../../docs/README.md).

## Variables

{table(role)}"""
    assert_current(f"roles/{role}/README.md", text)


@pytest.mark.parametrize("role", ROLES)
def test_the_roles_defaults_are_listed_as_comments(role):
    text = (
        "---\n# Generated from meta/argument_specs.yml. Set these variables in your inventory.\n"
        "# They are comments, because a role default would be a layer that the playbook render cannot see.\n"
    )
    for name, option in spec(role)["options"].items():
        text += "\n" + textwrap.fill(meaning(option), 120, initial_indent="# ", subsequent_indent="# ")
        text += f"\n# {name}: {default(option) or '(not set)'}\n"
    assert_current(f"roles/{role}/defaults/main.yml", text)
