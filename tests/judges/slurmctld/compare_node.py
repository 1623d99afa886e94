"""Starts a real slurmctld and slurmd on seeded files, tries a job, and compares what happens with our findings."""

import json
import re
import tempfile
from collections import Counter
from pathlib import Path

from . import node_mutations
from .cases import NODE_SITE, files_of, findings_for, verdicts_path
from .compare import common_options, compare_each_release

ENDS, JOB_FAILS, LOGS_AN_ERROR, WORKS = "a daemon ends", "the job fails", "an error is logged", "all is well"
# These come from a first start, Debian's build, the container or the judge's polling, whatever the files say.
_NOT_ABOUT_THE_FILES = re.compile(
    r"pmix|state file|backup state|pam_slurm_adopt|Zero Bytes|reset by peer|missing socket|High latency|configless"
    r"|Cannot find slurmd \w+ cgroup|SRUN_JOB_COMPLETE",
    re.IGNORECASE,
)
# Whether slurmd ends on what these warn of depends on the host, or on how Slurm was built.
_MAY_END_SLURMD = {"gres-unusable", "job-container-unusable", "plugin-fails-later"}


def complaints(answer):
    lines = (answer["log"] + answer.get("slurmd_log", "")).splitlines()
    return [line for line in lines if re.search("error:|fatal:", line) and not _NOT_ABOUT_THE_FILES.search(line)]


def outcome(answer):
    if not answer.get("slurmd_runs"):
        return ENDS
    return JOB_FAILS if answer["job_error"] else LOGS_AN_ERROR if complaints(answer) else WORKS


def our_verdict(findings):
    return "error" if any(found.severity == "error" for found in findings) else "warning" if findings else "nothing"


def agrees(happened, findings):
    """An error means that a daemon ends. A job that fails, or an error in a log, needs a warning."""
    verdict = our_verdict(findings)
    if happened == ENDS:
        return verdict == "error" or any(found.code in _MAY_END_SLURMD for found in findings)
    return verdict == "warning" or (verdict == "nothing" and happened == WORKS)


def compare(slurm, version, cases, records):
    """Prints each disagreement, and returns their number."""
    verdicts, tally, disagreements = [], Counter(), 0
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            files = files_of(case)
            answer = slurm.ask(files, node="n1")
            happened, findings = outcome(answer), findings_for(files, version, Path(folder))
            verdicts.append({**case, "outcome": happened})
            tally[f"{happened}, and we report {our_verdict(findings)}"] += 1
            if not agrees(happened, findings):
                disagreements += 1
                theirs = [answer.get("job_error", ""), *complaints(answer)[-2:]]
                print(f"Slurm {version}: {case['edits']}: {happened} {theirs}; {findings[:1]}\n", end="", flush=True)
    lines = [*(f"{count}: {text}" for text, count in sorted(tally.items())), f"{disagreements} disagreements"]
    print("".join(f"Slurm {version}: {line}\n" for line in lines), end="", flush=True)
    if records:
        verdicts_path(version, NODE_SITE).write_text("".join(json.dumps(verdict) + "\n" for verdict in verdicts))
    return disagreements


if __name__ == "__main__":
    compare_each_release(compare, node_mutations.generate, common_options(__doc__).parse_args())
