"""A case is one of the valid sites with a few edits. Recorded verdicts hold the edits, and so need no generator."""

import json
from functools import cache
from pathlib import Path

import yaml
from ansible_collections.batchyard.cluster.plugins.module_utils._findings import has_errors
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.checks import check
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import read_config
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import parse_version

HERE = Path(__file__).parent
VERSIONS = ("22.05", "24.11", "26.05")
# Only the newest release reads its files.
YAML_SITE = "yaml"
# Its one node is the judge's own host, so a slurmd can run there.
NODE_SITE = "node"
SITES = sorted(path.name for path in (HERE / "sites").iterdir() if path.name not in (YAML_SITE, NODE_SITE))


@cache
def site_files(site):
    return {path.name: path.read_text() for path in sorted((HERE / "sites" / site).iterdir())}


def files_of(case):
    """Each edit is a file, a line from 0, and the text that takes its place. A line past the end is added."""
    files = {name: text.splitlines() for name, text in site_files(case["site"]).items()}
    for name, number, text in case["edits"]:
        files.setdefault(name, [])[number : number + 1] = [text]
    return {name: "\n".join(lines) + "\n" for name, lines in files.items()}


def write(files, folder):
    """Makes the folder hold these files alone, and gives the path of its slurm.conf."""
    for path in folder.iterdir():
        path.unlink()
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    return folder / "slurm.conf"


def findings_for(files, version, folder):
    release = parse_version(version)
    return check(read_config(str(write(files, folder)), release, yaml), release)


def we_accept(files, version, folder):
    return not has_errors(findings_for(files, version, folder))


def verdicts_path(version, site=None):
    """Those of SITES share a file."""
    return HERE / f"verdicts-{version}{'' if site in (None, *SITES) else f'-{site}'}.jsonl"


def recorded(version, site=None):
    return [json.loads(line) for line in verdicts_path(version, site).read_text().splitlines()]
