"""topology.yaml, resources.yaml and namespace.yaml: each finding's place and advice, and that no input raises."""

import random

import pytest
import yaml
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.checks import check
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import read_config
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.yaml_reader import parse_yaml

from tests.judges.slurmctld.cases import YAML_SITE, findings_for, site_files, write

FLAT = "- topology: all\n  flat: true\n"
TREE = "- topology: t\n  tree:\n    switches:\n    - switch: s\n      nodes: n[1-4]\n"
BLOCKS = "- topology: b\n  block:\n    block_sizes: [4]\n    blocks:\n    - {block: b1, nodes: 'n[1-4]'}\n"
TORUS = "- topology: t\n  torus3d:\n    toruses:\n    - name: a\n      dims: {x: 2, y: 2, z: 1}\n      nodes: n[1-4]\n"
POWER = "- resource: power\n  mode: MODE_3\n  layers:\n  - nodes: ['n[1-4]']\n    count: 10\n"
NAMESPACE = "defaults:\n  base_path: /var/nvme\nnode_confs:\n- nodes: [n1]\n  options: {shared: true}\n"
LINUX = "NamespaceType=namespace/linux\nPrologFlags=Contain"
# More of slurm.conf, the other files, the one finding's place, its code, and a part of its message.
IN_YAML = [
    ("", {"topology_yaml": TREE.replace("    - s", "\t- s")}, "topology.yaml:4", "syntax", "spaces, not tabs"),
    ("", {"topology_yaml": FLAT.replace(": a", ":\u00a0a")}, "topology.yaml:1", "syntax", "no-break space"),
    ("", {"topology_yaml": "# later\n"}, "topology.yaml:None", "syntax", "holds no YAML"),
    ("", {"topology_yaml": "- &a {topology: a, flat: true}\n- *a"}, "topology.yaml:2", "syntax", "aliases"),
    ("", {"topology_yaml": "[" * 40 + "]" * 40}, "topology.yaml:1", "limit-exceeded", "nests over 32"),
    ("", {"topology_yaml": f"{FLAT}---\n{TREE}"}, "topology.yaml:4", "value-ignored", "only the first YAML document"),
    ("", {"topology_yaml": TREE + "      chldren: a"}, "topology.yaml:6", "value-ignored", "Did you mean children?"),
    ("", {"topology_yaml": TREE.replace("1-4", "1-5")}, "topology.yaml:5", "node-unknown", "not defined: n5"),
    ("", {"topology_yaml": TREE + "  flat: true"}, "topology.yaml:1", "topology-invalid", "has tree and flat"),
    ("", {"topology_yaml": FLAT + "  cluster_default: flase"}, "topology.yaml:3", "value-surprising", "for true"),
    ("", {"topology_yaml": BLOCKS.replace("[4]", "[4, 6]")}, "topology.yaml:3", "topology-invalid", "power of two"),
    ("", {"topology_yaml": TORUS.replace("z: 1", "z: 2")}, "topology.yaml:5", "topology-invalid", "room for 8"),
    ("", {"topology_yaml": FLAT, "topology": "SwitchName=s"}, "topology.conf:1", "topology-overridden", "one of the"),
    ("PartitionName=p Topology=al", {"topology_yaml": FLAT}, "slurm.conf:6", "topology-unknown", "Did you mean all?"),
    ("NodeName=x Topology=b:b2", {"topology_yaml": BLOCKS}, "slurm.conf:6", "topology-unknown", "names no block"),
    ("", {"resources_yaml": POWER.replace("1-4", "1-5")}, "resources.yaml:4", "resource-invalid", "not defined: n5"),
    ("", {"resources_yaml": POWER.replace("10", "1.5")}, "resources.yaml:5", "value-invalid", "not a whole number"),
    ("", {"resources_yaml": POWER.replace("count", "cuont")}, "resources.yaml:5", "option-unknown", "mean count?"),
    ("Licenses=power:2", {"resources_yaml": POWER}, "resources.yaml:1", "resource-invalid", "Licenses"),
    ("", {"namespace_yaml": NAMESPACE}, "namespace.yaml:None", "file-not-checked", "NamespaceType=namespace/linux"),
    (LINUX, {"namespace_yaml": NAMESPACE + "- nodes: [n2]"}, "namespace.yaml:6", "setting-missing", "no key options"),
    (LINUX, {}, "slurm.conf:6", "file-not-checked", "needs a namespace.yaml"),
    (LINUX, {"namespace_yaml": "defaults: /var/nvme"}, "namespace.yaml:1", "value-invalid", "must be a map"),
]


@pytest.mark.parametrize(("more", "files", "place", "code", "text"), IN_YAML)
def test_one_mistake_gives_one_finding(judge, more, files, place, code, text):
    [found] = judge(more, "26.05", **files)
    assert (f"{found.file.rpartition('/')[2]}:{found.line}", found.code) == (place, code)
    assert text in found.message


@pytest.mark.parametrize("topology", [FLAT, TREE, BLOCKS, TORUS])
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_sound_files_have_no_findings(judge, topology, saved):
    files = {"topology_yaml": topology, "resources_yaml": POWER, "namespace_yaml": NAMESPACE}
    assert judge(LINUX, "26.05", **{name: saved(text) for name, text in files.items()}) == []


def test_a_release_that_does_not_read_a_file_does_not_refuse_it(judge):
    [found] = judge("", "24.11", topology_yaml="[")
    assert found.severity == "warning"
    assert "needs Slurm 25.05" in found.message


def test_without_pyyaml_a_file_is_named_as_unchecked_and_nothing_is_missed_from_it(tmp_path):
    findings = check(read_config(str(write(site_files(YAML_SITE), tmp_path)), (26, 5)), (26, 5))
    assert [(found.code, "PyYAML" in found.message) for found in findings] == [("file-not-checked", True)] * 2


def random_data(rng, words, depth=0):
    shape = rng.choice("tlmm" if depth < 4 else "t")
    if shape == "t":
        return rng.choice(words)
    members = [random_data(rng, words, depth + 1) for _ in range(rng.randrange(4))]
    return members if shape == "l" else {rng.choice(words): member for member in members}


def plain(node):
    if isinstance(node.value, dict):
        return {key: plain(child) for key, child in node.value.items()}
    return [plain(item) for item in node.value] if isinstance(node.value, list) else node.value


def test_any_data_is_read_back_as_text_in_any_style():
    rng = random.Random(1)
    for _ in range(300):
        data = random_data(rng, ["a", "010", "true", "", "n[1-2],x", "a: b", "#", "\u00e9", "two\nlines"])
        text = yaml.safe_dump(data, default_flow_style=rng.choice((True, False, None)), allow_unicode=True)
        file = parse_yaml(text.encode(), "x", yaml)
        assert (plain(file.root), file.problems) == (data, [])


def grafted(rng, data, words):
    """The data with one value, at any depth, replaced by one of any shape."""
    if not isinstance(data, (list, dict)) or rng.random() < 0.15:
        return random_data(rng, words, 2)
    key = rng.choice(list(data) if isinstance(data, dict) else range(len(data)))
    data[key] = grafted(rng, data[key], words)
    return data


def test_any_damage_gives_findings_in_the_files_and_no_exception(tmp_path):
    rng = random.Random(2)
    site = site_files(YAML_SITE)
    sound = {**site, "slurm.conf": site["slurm.conf"] + LINUX, "namespace.yaml": NAMESPACE}
    sound["topology.yaml"] += TORUS
    words = ["nodes", "tree", "blocks", "count", "dims", "x", "n[2-1]", "n1", "", "0", "-1", "9" * 5000, "\u00b2"]
    refused = 0
    for _ in range(600):
        name = rng.choice(("topology.yaml", "resources.yaml", "namespace.yaml"))
        text, at = sound[name], rng.randrange(len(sound[name]))
        slipped = text[:at] + rng.choice("\0\t\n\x85\u2028:-[]{}'\"&*!|%#") + text[at + rng.randrange(2) :]
        files = {**sound, name: rng.choice((slipped, yaml.safe_dump(grafted(rng, yaml.safe_load(text), words))))}
        findings = findings_for(files, rng.choice(("25.11", "26.05", "27.05")), tmp_path)
        for found in findings:
            assert (found.line or 0) <= len(files[found.file.rpartition("/")[2]].splitlines())
        refused += any(found.severity == "error" and found.file.endswith(name) for found in findings)
    assert 300 < refused < 600
