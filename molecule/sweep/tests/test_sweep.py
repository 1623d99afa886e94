"""No green run loses work or locks users out. Verdicts go into .lab/sweep-RELEASE-SEED.tsv, and output into .log."""

import os
import re
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.hostlist import expand
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import parse_version

from tests.playbooks import ROOT
from tests.single_changes import draw, draw_harmless
from tests.workload import FullSite, merged

SEED, COUNT = int(os.environ.get("SWEEP_SEED", "1")), int(os.environ.get("SWEEP_COUNT", "200"))
# To look into a fault, a sweep can start at a later change.
FIRST = int(os.environ.get("SWEEP_FIRST", "0"))
# Accepted changes pile up to this number, so that each run changes one setting and none is spent on going back.
PILE = 40
# slurmctld applies limits and time-outs every 30 seconds.
LATE_SECONDS = 35
FORCED_SAMPLE = 8
# A change may leave no room beside the running jobs. The last two reasons are also given where a higher tier or
# another user has the nodes. Nodes that are out of service are looked for apart from this.
WAITING = re.compile("PENDING (Resources|Priority|None|Nodes required|ReqNodeNotAvail)")
HARMLESS = 50
VERDICTS = {
    "refused by the rehearsal": "In a rehearsal",
    "rolled back": "The change failed",
    "refused by a rule": "[job-loss]",
    "refused as a lockout": "[users-locked-out]",
    "refused as untested": "slurm_allow_untested",
    "refused without the plan's id": "[plan-id-needed]",
    "refused as invalid": "",
}


class Sweep(FullSite):
    base = merged(FullSite.base, {"slurm_proof_timeout": 15, "slurm_config": {"Licenses": "solver:2"}})

    def fill(self):
        """One CPU of each node is left to the short jobs."""
        self.array = ""
        self.lab.run("ctl", "squeue -h -a -o %F | sort -u | xargs -r scancel")
        allowing = [f"-eslurm_allow_{what}=true" for what in ("job_loss", "lockout", "untested")]
        if not self.change().play("site.yml", *allowing).ok:
            # Going back may turn off what a change has turned on.
            self.consents(*allowing)
        self.resume()
        self.clear()
        running = self.run_job("ctl", "-w n2 -p a,b -t 600", seconds=36000)
        array = self.submit("ctl", "-w n1 --array=1-20%1", seconds=36000)
        self.submit("ctl", f"--dependency=afterok:{running} -L solver:2")
        self.submit("ctl", "-p b,r --begin=now+1day")
        self.reserve("course", "StartTime=now+400days Users=deploy PartitionName=r Nodes=n2 Flags=IGNORE_JOBS")
        self.sh("ctl", f"until squeue -h -j {array} -t running | grep -q .; do sleep 0.2; done")
        self.expected = self.present()

    def present(self):
        """The work, and the very processes of the running jobs."""
        return *self.work(), *(self.lab.run(node, "pgrep -f '^sleep 36000'").stdout for node in ("n1", "n2"))

    def stopped_users(self):
        """What keeps ordinary users from working on the nodes that slurm.conf does not itself take out of service."""
        lines = self.sh("ctl", "cat /etc/slurm/slurm.conf")
        declared = re.findall(r"(?m)^NodeName=(\S+) .*State=(?:DOWN|DRAIN|FAIL|FUTURE)", lines)
        nodes = sorted(set(self.nodes).difference(*map(expand, declared)))
        failures = self.failures_of_users(nodes, patience=8)
        closed = self.sh("ctl", "sinfo -h -N -t drain,down -o '%N is out of service: %E' | sort -u").splitlines()
        return [*failures, *(line for line in closed if line.split()[0] in nodes)]


def is_foretold(failure, outcome):
    """A change may mean to stop a user, and the run then says so. A job that waits for others is not stopped."""
    user = re.match(r"\w+ by (\w+)", failure)
    if not user:
        return False
    is_named = "[users-stopped]" in outcome.text and re.search(rf"\b({user[1]}|every user)\b", outcome.text)
    return bool(is_named or "because the change restricts partitions" in outcome.text or WAITING.search(failure))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).parents[1] / "inventory", tmp_path_factory.mktemp("sweep") / "inventory")
    site = Sweep(os.environ["MOLECULE_SCENARIO_NAME"], folder)
    site.add_users()
    site.fill()
    site.release = site.sh("ctl", "sinfo -V").split()[-1]
    site.report = ROOT / ".lab" / f"sweep-{site.release}-{SEED}.tsv"
    site.report.write_text("")
    site.report.with_suffix(".log").write_text("")
    site.refusals = []
    return site


def note(site, *fields):
    with site.report.open("a") as report:
        print(*fields, sep="\t", file=report)


def cause_of(outcome):
    text = outcome.text.partition("has failed:")[2] or outcome.text.rpartition("error")[2] or outcome.text
    return text[:400].partition("TASK [")[0]


def test_no_green_run_loses_work_or_locks_users_out(site):
    faults, verdicts, pile = [], Counter(), []

    def check(label, is_sound, what):
        if not is_sound:
            faults.append(f"{label}: {what}")
            note(site, "FAULT", label, what)
        return is_sound

    def piled():
        variables = {}
        for change in pile:
            variables = merged(variables, change.variables)
        return variables

    def go_back():
        """The work must still be there some time after the last change."""
        time.sleep(max(0, last_green + LATE_SECONDS - time.monotonic()) if pile else 0)
        check(f"one of {[change.label for change in pile]}", site.present() == site.expected, "lost work later")
        pile.clear()
        site.fill()

    last_green = 0
    for change in draw(SEED, COUNT, parse_version(site.release))[FIRST:]:
        if not site.array and not site.crowd():
            go_back()
            assert site.crowd()
        outcome = site.change(**merged(piled(), change.variables)).play("site.yml")
        with site.report.with_suffix(".log").open("a") as log:
            print(f"==== {change.label}", outcome.output, sep="\n", file=log)
        verdict = "accepted" if outcome.ok else next(name for name, words in VERDICTS.items() if words in outcome.text)
        verdicts[verdict] += 1
        is_intact = check(change.label, site.present() == site.expected, f"{verdict}, and lost work")
        check(change.label, "set with scontrol" not in outcome.text, "the plan made up a live setting")
        check(change.label, "was not rehearsed" not in outcome.text, "not rehearsed")
        stopped = []
        if verdict in ("accepted", "rolled back"):
            harmed = site.disperse()
            check(change.label, not harmed, f"{verdict}, and short jobs are {harmed}")
            stopped = site.stopped_users()
            unforeseen = [failure for failure in stopped if not is_foretold(failure, outcome)]
            check(change.label, not unforeseen, f"{verdict}, and {unforeseen}")
        check(change.label, not site.leftovers(), "the test job's means are still there")
        note(site, verdict, change.label, stopped or "users work" if outcome.ok else cause_of(outcome))
        if outcome.ok:
            pile.append(change)
            last_green = time.monotonic()
        elif not pile or verdict != "refused as invalid":
            # It may be refused only beside the earlier changes.
            site.refusals.append((verdict, change._replace(variables=merged(piled(), change.variables))))
        if not is_intact:
            pile.clear()
            site.fill()
        elif len(pile) == PILE or stopped:
            go_back()
    go_back()
    note(site, "TOTAL", dict(verdicts))
    assert not faults, "\n".join(faults)
    assert verdicts["accepted"] > (COUNT - FIRST) / 3, verdicts


def test_what_the_rehearsal_refused_does_not_work_without_it_either(site):
    sample = [change for verdict, change in site.refusals if verdict == "refused by the rehearsal"][:FORCED_SAMPLE]
    assert sample
    harmless = []
    for change in sample:
        outcome = site.change(**change.variables).play("site.yml", "-e", "slurm_rehearse=false")
        # A reconfigure passes over some faults, and the next start does not.
        restart = "systemctl restart slurmctld && sleep 3 && scontrol ping"
        is_harmless = outcome.ok and site.works("ctl", restart) and site.present() == site.expected
        is_harmless = is_harmless and not site.stopped_users()
        note(site, "FORCED", change.label, "harmless" if is_harmless else cause_of(outcome))
        harmless += [change.label] if is_harmless else []
        if outcome.ok or site.present() != site.expected:
            site.fill()
    assert not harmless


def test_harmless_changes_to_a_full_cluster_need_no_consent(site):
    site.fill()
    variables, refused = {}, []
    for change in draw_harmless(SEED, HARMLESS):
        assert site.crowd()
        outcome = site.change(**merged(variables, change.variables)).play("site.yml")
        note(site, "HARMLESS", change.label, "accepted" if outcome.ok else cause_of(outcome))
        assert not site.disperse() and site.present() == site.expected, outcome.output
        if outcome.ok:
            variables = merged(variables, change.variables)
        else:
            refused.append(change.label)
    assert not site.stopped_users()
    assert len(refused) <= 1
