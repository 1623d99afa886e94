"""Real slurmctld 22.05, 24.11 and 26.05 take each reservation, and each change from one of them to another."""

import json
import random
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.reservations.settings import (
    SINCE,
    TIMES,
    flags_of,
)
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import parse_version
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.desired.parts.reservations import completed

from lab import images
from lab.podman import LIMITS, PODMAN
from tests.playbooks import ROOT


def day(number):
    return f"{datetime.now() + timedelta(days=number):%Y-%m-%d}T09:00"


PLAIN = {"StartTime": day(9), "Duration": "120", "Users": "ada", "Nodes": "n[1-2]"}
CHANGES = [
    {},
    {"Nodes": "n[2-4]"},
    {"Nodes": "ALL"},
    {"Nodes": "", "PartitionName": "small"},
    {"Nodes": "n3", "PartitionName": "small"},
    {"Nodes": "", "NodeCnt": "1"},
    {"Nodes": "", "NodeCnt": "3"},
    {"Nodes": "", "NodeCnt": "1", "PartitionName": "small"},
    {"Nodes": "", "NodeCnt": "2", "Features": "big", "Flags": "REPLACE_DOWN"},
    {"Nodes": "", "CoreCnt": "2"},
    {"Nodes": "n1", "CoreCnt": "3"},
    {"Nodes": "", "TRES": "node=2"},
    {"Nodes": "", "NodeCnt": "2", "TRESPerNode": "cpu=2"},
    {"Nodes": "", "Licenses": "matlab:2"},
    {"Licenses": "matlab"},
    {"Users": "bob,ada"},
    {"Users": "-bob"},
    {"Users": "", "Groups": "ada"},
    {"Users": "", "Accounts": "physics,bio"},
    {"Accounts": "-bio"},
    {"AllowedPartitions": "batch"},
    {"Comment": "Room 2, Users=all of them"},
    {"MaxStartDelay": "5"},
    {"Duration": "1-00:00:30"},
    {"Duration": "UNLIMITED"},
    {"Duration": "", "EndTime": day(11)},
    {"StartTime": day(20)},
    {"StartTime": day(-3), "Duration": "9-0"},
    {"StartTime": day(-3), "Duration": "UNLIMITED"},
    {"StartTime": "now"},
    {"StartTime": "now", "Duration": "", "EndTime": "now+3hours"},
    {"StartTime": "tomorrow"},
    {"StartTime": "now+1hour", "Flags": "TIME_FLOAT"},
    {"StartTime": "now", "Flags": "DAILY"},
    {"StartTime": day(-30), "Flags": "WEEKLY"},
    {"StartTime": day(-30), "Flags": "WEEKDAY"},
    {"StartTime": day(-30), "Flags": "WEEKEND"},
    {"StartTime": day(-3), "Duration": "6-0", "Flags": "WEEKLY,FORCE_START"},
    {"Duration": "10", "Flags": "HOURLY"},
    {"Flags": "WEEKLY"},
    {"Flags": "DAILY,FLEX,MAGNETIC"},
    {"Flags": "MAINT,IGNORE_JOBS"},
    {"Flags": "STATIC_ALLOC,OVERLAP"},
    {"Flags": "PURGE_COMP"},
    {"Flags": "PURGE_COMP=10:00,NO_HOLD_JOBS_AFTER_END"},
    {"Flags": "USER_DELETE"},
]


def answers(image, declarations):
    command = [*PODMAN, "run", "--rm", "--interactive", "--init", *LIMITS, "--network=none", "--cap-add=NET_ADMIN"]
    command += [f"--volume={ROOT}/plugins:/src/plugins:ro", "--workdir=/src", image]
    command += ["python3", "-c", Path(__file__).with_name("driver.py").read_text()]
    done = subprocess.run(command, input=json.dumps(declarations), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def outline(answer):
    """Without what depends on the moment, or on Slurm's choice. 22.05 shows which cores it took only after a save."""
    shown = {**answer["adopted"]["r"], "CoreCnt": answer["cores"]} if answer["adopted"] else {}
    return {key: text for key, text in shown.items() if key not in (*TIMES, "PartitionName")}


@pytest.mark.parametrize("suite", images.SLURM_VERSIONS)
def test_a_changed_reservation_is_as_a_new_one_would_be(suite):
    version = parse_version(images.SLURM_VERSIONS[suite])
    kinds = [completed({key: text for key, text in {**PLAIN, **each}.items() if text}) for each in CHANGES]
    kinds = [each for each in kinds if all(SINCE.get(word, version) <= version for word in [*each, *flags_of(each)])]
    walk = [each for kind in kinds for each in (kinds[0], kind)] + random.Random(1).choices(kinds, k=120)
    declarations = [each for kind in kinds for each in ({"r": kind}, {})] + [{"r": kind} for kind in walk]
    found = answers(images.judge(suite), declarations)
    fresh = {json.dumps(kind): outline(answer) for kind, answer in zip(kinds, found[::2])}
    faults = [
        f"{before} to {declared}: {answer}"
        for before, declared, answer in zip([{}, *declarations], declarations, found)
        if answer["refusals"]
        or answer["after_adopting"]
        or not answer["is_settled"]
        or outline(answer) != fresh.get(json.dumps(declared.get("r")), {})
    ]
    assert not faults, "\n".join(faults)
    assert {"create", "update", "replace", "delete"} == {action for answer in found for action in answer["actions"]}
