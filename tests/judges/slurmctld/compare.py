"""Asks a real slurmctld about seeded mutations, and compares its verdicts, nodes and partitions with ours."""

import argparse
import json
import re
import sys
import tempfile
from contextlib import ExitStack
from multiprocessing.pool import ThreadPool
from pathlib import Path

from ansible_collections.batchyard.cluster.plugins.module_utils._findings import has_errors
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.meaning import meaning
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import read_config
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.hostlist import expand
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import parse_version

from . import mutations, yaml_mutations
from .cases import VERSIONS, files_of, findings_for, verdicts_path
from .real import RealSlurm, reason

_CASES_BETWEEN_REPORTS = 250


def _rows(text, lead):
    rows = (dict(re.findall(r"(?:^| )(\w+)=(\S*)", line)) for line in text.splitlines() if line.startswith(lead))
    return {row[lead]: row for row in rows}


def differences_in_meaning(answer, path, version):
    """Where the running daemon's nodes and partitions are not what we took the files to mean."""
    release = parse_version(version)
    ours = meaning(read_config(str(path), release), release)
    nodes, partitions = _rows(answer["nodes"], "NodeName"), _rows(answer["partitions"], "PartitionName")
    # Before 23.02, scontrol hides cloud nodes that are powered down.
    hidden = {name for name, node in ours.nodes.items() if node.get("State", "").upper().startswith("CLOUD")}
    pairs = {"nodes": (set(ours.nodes), set(nodes) | hidden), "partitions": (set(ours.partitions), set(partitions))}
    for name in ours.nodes.keys() & nodes.keys():
        mine, real = ours.nodes[name], {**nodes[name], "CPUs": nodes[name]["CPUTot"]}
        for key in ("CPUs", "Boards", "Sockets", "CoresPerSocket", "ThreadsPerCore", "RealMemory"):
            if mine.get(key) != "UNLIMITED":
                pairs[name, key] = mine.get(key, "1"), real[key]
        pairs[name, "Features"] = mine.get("Features", "(null)"), real["AvailableFeatures"] or "(null)"
        if "NodeAddr" in real and mine.get("State") not in ("CLOUD", "FUTURE"):
            pairs[name, "NodeAddr"] = mine.get("NodeAddr", mine.get("NodeHostname", name)), real["NodeAddr"]
    for name in ours.partitions.keys() & partitions.keys():
        mine, real = ours.partitions[name], partitions[name]
        pairs[name, "Nodes"] = set(mine.nodes), set(expand(real["Nodes"].replace("(null)", "")))
        pairs[name, "MaxTime"] = mine.settings.get("MaxTime", "UNLIMITED"), real["MaxTime"]
        for key, assumed in (("Default", "NO"), ("Hidden", "NO"), ("ExclusiveUser", "NO"), ("PriorityTier", "1")):
            if key in real and mine.settings.get(key) != "UNLIMITED":
                pairs[name, key] = mine.settings.get(key, assumed), real[key]
    # scontrol does not quote a value that has a space.
    return {what: (mine, real) for what, (mine, real) in pairs.items() if mine != real and " " not in mine}


def disagreement(answer, files, version, folder):
    """What we got wrong, or nothing."""
    findings = findings_for(files, version, folder)
    if answer["accepted"] is None:
        return f"slurmctld neither answered nor ended: {reason(answer)}"
    if not answer["accepted"]:
        return None if has_errors(findings) else f"slurmctld refuses: {reason(answer)}"
    if has_errors(findings):
        return f"slurmctld accepts: {next(found.message for found in findings if found.severity == 'error')}"
    differences = differences_in_meaning(answer, folder / "slurm.conf", version)
    return f"ours and slurmctld's meaning: {list(differences.items())[:2]}" if differences else None


def compare(slurm, version, cases, records):
    """Prints each disagreement, and returns their number."""
    verdicts, disagreements = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for number, case in enumerate(cases, 1):
            files = files_of(case)
            answer = slurm.ask(files)
            verdicts.append({**case, "accepted": answer["accepted"]})
            if problem := disagreement(answer, files, version, Path(folder)):
                disagreements += 1
                _say(version, f"{case['site']} {case['edits']} {problem}")
            if number % _CASES_BETWEEN_REPORTS == 0 or number == len(cases):
                refused = sum(not verdict["accepted"] for verdict in verdicts)
                _say(version, f"{number} of {len(cases)} cases, {refused} refused, {disagreements} disagreements")
    if records:
        path = verdicts_path(version, cases[0]["site"])
        path.write_text("".join(json.dumps(verdict) + "\n" for verdict in verdicts))
    return disagreements


def _say(version, text):
    # In one write, so that the releases' lines do not mix.
    print(f"Slurm {version}: {text}\n", end="", flush=True)


def common_options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("versions", nargs="+", choices=VERSIONS, help="these are asked at the same time")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--record", action="store_true", help="save the daemons' verdicts for the quick tests")
    return parser


def compare_each_release(comparison, generate, arguments):
    """Exits, with a failure after any disagreement."""
    cases = generate(arguments.seed, arguments.count)
    with ExitStack() as containers:
        slurms = {version: containers.enter_context(RealSlurm(version)) for version in arguments.versions}
        with ThreadPool(len(slurms)) as pool:
            counts = pool.map(lambda version: comparison(slurms[version], version, cases, arguments.record), slurms)
    sys.exit(any(counts))


def main():
    parser = common_options(__doc__)
    parser.add_argument("--yaml", action="store_true", help="edit topology.yaml and resources.yaml instead")
    arguments = parser.parse_args()
    compare_each_release(compare, (yaml_mutations if arguments.yaml else mutations).generate, arguments)


if __name__ == "__main__":
    main()
