"""The argument specs are the one description of the variables. UPDATE_DOCS=1 writes the lists that follow from them."""

import os
import re
from pathlib import Path

import pytest
import yaml
from ansible_collections.batchyard.cluster.plugins.plugin_utils._munge.key import OPTIONS
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.inventory import variables

ROOT = Path(__file__).resolve().parents[3]


def spec(role):
    return yaml.safe_load((ROOT / f"roles/{role}/meta/argument_specs.yml").read_text())["argument_specs"]["main"]


def row(name, option):
    text = option["description"]
    text = re.sub(r"\b[CVO]\(([^)]*)\)", r"`\1`", " ".join(text) if isinstance(text, list) else text)
    default = yaml.safe_dump(option["default"], default_flow_style=True).splitlines()[0] if "default" in option else ""
    choices = f" One of {', '.join(f'`{choice}`' for choice in option['choices'])}." if "choices" in option else ""
    return f"| `{name}` | {default and f'`{default}`'} | {text}{choices} |\n"


def test_the_specs_describe_exactly_the_variables_that_the_code_reads():
    described = {**spec("munge")["options"], **spec("slurm")["options"]}
    assert {*described, "render_dir"} == {*variables.LAYERED, *variables.PLAIN}
    for name, option in {**variables.CLUSTER_OPTIONS, **OPTIONS}.items():
        assert (described[name].get("default") or None) == (option.default or None), name
        is_flag = isinstance(option.default, bool)
        assert is_flag or set(described[name].get("choices", ())) >= set(filter(None, option.choices)), name


def test_the_manuals_page_is_current():
    page = "# Variables\n\nGenerated from the roles' argument specs. [Layers](layers.md) says how layered ones merge.\n"
    for role in ("slurm", "munge", "yarn"):
        page += f"\n## Role {role}\n\n| Variable | Default | Meaning |\n|---|---|---|\n"
        page += "".join(row(name, option) for name, option in spec(role)["options"].items())
    if os.environ.get("UPDATE_DOCS"):
        (ROOT / "docs/variables.md").write_text(page)
    assert (ROOT / "docs/variables.md").read_text() == page


@pytest.mark.parametrize("role", ["slurm", "munge", "yarn"])
def test_the_roles_defaults_are_listed_as_comments(role):
    text = (
        "---\n# Generated from meta/argument_specs.yml, which says what each variable means.\n"
        "# They are comments, because a role default would be a layer that the playbook render cannot see.\n#\n"
    )
    for name, option in spec(role)["options"].items():
        default = yaml.safe_dump(option["default"]).splitlines()[0] if "default" in option else "(not set)"
        text += f"# {name}: {default}\n"
    path = ROOT / f"roles/{role}/defaults/main.yml"
    if os.environ.get("UPDATE_DOCS"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    assert path.read_text() == text
