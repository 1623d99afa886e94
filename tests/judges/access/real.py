"""Real slurmdbd, MariaDB and slurmctld in a container that has no network, to ask what becomes of jobs."""

import json
import subprocess
import tempfile
from pathlib import Path

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.client import _JOB_FIELDS
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import parse_version
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.limits import RULES

from lab import images
from lab.podman import LIMITS, PODMAN

from ..slurmctld.real import SUITES
from .cases import GROUPS, REFUSED, STARTS, TRACKED, WAITS, Fate

CLUSTERS = 16
# What sacctmgr lists for a setting that is not set.
_UNSET = {("UsageFactor", "1.000000"), ("AdminLevel", "None")}


def commands(accounts):
    """Everything exists before it is named."""
    yield f"add qos {','.join(name for name in accounts['qos'] if name != 'normal')}"
    for name, settings in accounts["qos"].items():
        if settings:
            yield f"modify qos {name} set {_words(settings)}"
    for key, settings in accounts["association"].items():
        account, user, partition = key.split("|")
        if user:
            where = f"account={account}" + (f" partition={partition}" if partition else "")
            yield f"add user {user} {where} {_words(settings)}"
        elif account != "root":
            yield f"add account {account} {_words(settings)}"
        elif settings:
            yield f"modify account root set {_words(settings)}"
    for name, settings in accounts["user"].items():
        if "AdminLevel" in settings:
            yield f"modify user {name} set AdminLevel={settings['AdminLevel']}"


def _words(settings):
    return " ".join(f"{name}={value}" for name, value in settings.items())


def _listings(version):
    qos = [name for name in RULES["qos"] if "RunMinsPer" not in name or parse_version(version) >= (24, 5)]
    association = [*RULES["association"], "QOS", "DefaultQOS", "ParentName"]
    return {
        "qos": [["Name"], [*qos, "Flags", "LimitFactor", "UsageFactor"]],
        "association": [["Account", "User", "Partition"], association, "WOPLimits", "WithRawQOSLevel"],
        "user": [["User"], ["DefaultAccount", "AdminLevel"]],
    }


def ask(version, policies):
    """A case for each policy, with the accounts as slurmdbd lists them."""
    return [case_of(policy, answer) for policy, answer in answers(version, policies)]


def answers(version, policies):
    setup = {"groups": GROUPS, "tracked": TRACKED, "listings": _listings(version), "job_fields": _JOB_FIELDS}
    driver = Path(__file__).with_name("driver.py").read_text()
    image = images.accounting_judge(SUITES[version])
    command = [*PODMAN, "run", "--rm", "--interactive", "--init", *LIMITS, "--pids-limit=-1", "--tmpfs", "/work"]
    command += ["--network", "none", "--cap-add", "NET_ADMIN", image]
    command += ["python3", "-c", driver, json.dumps({**setup, "clusters": CLUSTERS})]
    with tempfile.TemporaryFile("w+") as questions:
        for number, policy in enumerate(policies):
            loading = policy.accounts and list(commands(policy.accounts))
            question = {"number": number, "files": policy.files, "commands": loading, "jobs": policy.jobs}
            print(json.dumps({**question, "nodes": policy.nodes_in_service}), file=questions)
        questions.seek(0)
        done = subprocess.run(command, stdin=questions, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise RuntimeError("The judge's container ended early. Its own message is above.")
    in_order = sorted(map(json.loads, done.stdout.splitlines()), key=lambda answer: answer["number"])
    return zip(policies, in_order, strict=True)


def case_of(policy, answer):
    if "failure" in answer:
        raise RuntimeError(f"Slurm gave no verdicts on policy {answer['number']}:\n{answer['failure']}")
    return {
        "slurm.conf": policy.files["slurm.conf"],
        "accounts": {
            entity: {
                name: {
                    key.removesuffix("Name"): text for key, text in row.items() if text and (key, text) not in _UNSET
                }
                for name, row in rows.items()
            }
            for entity, rows in answer["accounts"].items()
        },
        "pairs": [
            [*job, *_fate(fate, answer["accounts"].get("qos", {}))]
            for job, fate in zip(policy.jobs, answer["fates"], strict=True)
        ],
    }


def _fate(answer, known_qos):
    if "error" in answer:
        errors = [line.rpartition("error: ")[2] for line in answer["error"].splitlines() if "error: " in line]
        is_limit = "accounting/QOS policy" in errors[-1]
        return REFUSED, errors[-2] if is_limit else errors[-1].removeprefix("Batch job submission failed: ")
    job = answer["job"]
    # 26.05 shows the name that a job asked for, even where no QOS has it and the job therefore has none.
    qos = job["qos"] if job["qos"] in known_qos else ""
    if job["state"] == "PENDING":
        return "|".join(Fate(WAITS, "", job["account"], qos)), job["reason"].partition(",")[0]
    assert job["nodes"], job
    return "|".join(Fate(STARTS, job["partitions"], job["account"], qos)), ""
