"""The argument specs are the one description of the variables. UPDATE_DOCS=1 writes the lists that follow from them."""

import os
import re
import textwrap
from pathlib import Path

import pytest
import yaml
from ansible_collections.batchyard.cluster.plugins.plugin_utils._munge.key import OPTIONS
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.inventory import variables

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


def test_the_specs_describe_exactly_the_variables_that_the_code_reads():
    described = {**spec("munge")["options"], **spec("slurm")["options"]}
    assert {*described, "render_dir"} == {*variables.LAYERED, *variables.PLAIN}
    for name, option in {**variables.CLUSTER_OPTIONS, **OPTIONS}.items():
        assert (described[name].get("default") or None) == (option.default or None), name
        is_flag = option.is_flag or isinstance(option.default, bool)
        assert is_flag or set(described[name].get("choices", ())) >= set(filter(None, option.choices)), name


def table(role):
    rows = (row(name, option) for name, option in spec(role)["options"].items())
    return "| Variable | Default | Meaning |\n|---|---|---|\n" + "".join(rows)


def assert_current(name, text):
    if os.environ.get("UPDATE_DOCS"):
        (ROOT / name).write_text(text)
    assert (ROOT / name).read_text() == text, f"{name} is generated. Run this test with UPDATE_DOCS=1."


def test_the_manuals_page_is_current():
    page = "# Variables\n\nGenerated from the roles' argument specs. [Layers](layers.md) says how layered ones merge.\n"
    assert_current("docs/variables.md", page + "".join(f"\n## Role {role}\n\n{table(role)}" for role in ROLES))


@pytest.mark.parametrize("role", ROLES)
def test_the_roles_readme_is_current(role):
    main = spec(role)
    text = f"""\
<!-- Generated from meta/argument_specs.yml by tests/unit/core/test_variables.py. -->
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
