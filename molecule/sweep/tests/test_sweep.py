"""No green run loses work or locks users out. Verdicts go into .lab/sweep-RELEASE.tsv, and output into .log."""

import os
import re
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.hostlist import expand
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import parse_version

from lab.hosts import USER
from tests.playbooks import ROOT
from tests.single_changes import draw
from tests.workload import BASE, BusySite, merged

SEED, COUNT = int(os.environ.get("SWEEP_SEED", "1")), int(os.environ.get("SWEEP_COUNT", "200"))
# To look into a fault, a sweep can start at a later change.
FIRST = int(os.environ.get("SWEEP_FIRST", "0"))
# Accepted changes pile up to this number, so that each run changes one setting and none is spent on going back.
PILE = 40
# slurmctld applies limits and time-outs every 30 seconds.
LATE_SECONDS = 35
FORCED_SAMPLE = 8
# A change may leave no room beside the running jobs.
SOUND = ("COMPLETED", "RUNNING", "COMPLETING", "PENDING", "PENDING Resources", "PENDING Priority")
VERDICTS = {
    "refused by the rehearsal": "In a rehearsal",
    "rolled back": "The change failed",
    "refused by a rule": "[job-loss]",
    "refused without the plan's id": "[plan-id-needed]",
    "refused as invalid": "",
}


class Sweep(BusySite):
    base = merged(BASE, {"slurm_proof_timeout": 15, "slurm_config": {"Licenses": "solver:2"}})

    def fill(self):
        """One CPU of n2 stays free."""
        allowing = ("-e", "slurm_allow_job_loss=true", "-e", "slurm_allow_lockout=true")
        if not self.change().play("site.yml", *allowing).ok:
            # Going back may turn off what a change has turned on.
            self.consents(*allowing)
        self.clear()
        self.sh("ctl", "sinfo -h -N -t drain,down -o %N | sort -u | xargs -rI{} scontrol update Node={} State=RESUME")
        running = self.run_job("ctl", "-w n1", seconds=36000)
        self.run_job("ctl", "-w n2 -p a,b -t 600", seconds=36000)
        array = self.submit("ctl", "-w n1 --array=1-20%1", seconds=36000)
        self.submit("ctl", f"--dependency=afterok:{running} -L solver:2")
        self.submit("ctl", "-p b,r --begin=now+1day")
        self.submit("ctl", "-p b -N2 --exclusive")
        self.reserve("course", "StartTime=now+400days Users=deploy PartitionName=r Nodes=n2 Flags=IGNORE_JOBS")
        self.sh("ctl", f"until squeue -h -j {array} -t running | grep -q .; do sleep 0.2; done")
        self.expected = self.present()

    def present(self):
        """The work, and the very processes of the running jobs."""
        return *self.work(), *(self.lab.run(node, "pgrep -f '^sleep 36000'").stdout for node in ("n1", "n2"))

    def closed_nodes(self):
        """Those that are out of service, though slurm.conf does not ask for it."""
        closed = set(self.sh("ctl", "sinfo -h -N -t drain,down -o %N").split())
        lines = self.sh("ctl", "cat /etc/slurm/slurm.conf")
        return closed.difference(*map(expand, re.findall(r"(?m)^NodeName=(\S+) .*State=(?:DOWN|DRAIN|FAIL)", lines)))

    def user_verdict(self):
        """What becomes of an ordinary user's job, in the first partition where it can start."""
        state, closed = "LOCKED OUT", self.closed_nodes()
        for partition in "abr":
            submitted = self.lab.run("ctl", f"sbatch --parsable -o /dev/null -p {partition} -t 1 --wrap true", USER)
            if job := submitted.stdout.strip():
                wait = f"for i in $(seq 40); do squeue -h -j {job} | grep -q . || break; sleep 0.1; done"
                self.sh("ctl", f"scontrol update JobId={job} Priority=4294967000; {wait}")
                state = self.sh("ctl", f"squeue -h -t all -j {job} -o '%T %r'").removesuffix(" None")
                self.lab.run("ctl", f"scancel {job}")
                # Slurm requeues a job that has drained its node, so the job's own state does not show it.
                if self.closed_nodes() - closed:
                    state = "THE CAUSE OF A DRAIN"
                    break
                # Slurm has one reason for nodes that are out of service and for those that a higher tier has claimed.
                is_outranked = "higher priority" in state and not closed
                state = "PENDING Priority" if is_outranked else state
                if state in SOUND:
                    break
        if state not in SOUND:
            note(self, "NODES", " ".join(self.sh("ctl", "sinfo -h -N -o '%N %P %T %C %E;'").split()))
        return state


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).parents[1] / "inventory", tmp_path_factory.mktemp("sweep") / "inventory")
    site = Sweep("sweep", folder)
    site.fill()
    site.release = site.sh("ctl", "sinfo -V").split()[-1]
    site.report = ROOT / ".lab" / f"sweep-{site.release}.tsv"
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
        outcome = site.change(**merged(piled(), change.variables)).play("site.yml")
        with site.report.with_suffix(".log").open("a") as log:
            print(f"==== {change.label}", outcome.output, sep="\n", file=log)
        verdict = "accepted" if outcome.ok else next(name for name, words in VERDICTS.items() if words in outcome.text)
        verdicts[verdict] += 1
        is_intact = check(change.label, site.present() == site.expected, f"{verdict}, and lost work")
        check(change.label, "set with scontrol" not in outcome.text, "the plan made up a live setting")
        check(change.label, "was not rehearsed" not in outcome.text, "not rehearsed")
        state = site.user_verdict() if verdict in ("accepted", "rolled back") else "COMPLETED"
        is_meant = "because the change restricts partitions" in outcome.text
        check(change.label, state in SOUND or is_meant, f"{verdict}, and a user's job is {state}")
        note(site, verdict, change.label, state if outcome.ok else cause_of(outcome))
        if outcome.ok:
            pile.append(change)
            last_green = time.monotonic()
        elif not pile or verdict != "refused as invalid":
            # It may be refused only beside the earlier changes.
            site.refusals.append((verdict, change._replace(variables=merged(piled(), change.variables))))
        if not is_intact:
            pile.clear()
            site.fill()
        elif len(pile) == PILE or state != "COMPLETED":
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
        is_harmless = is_harmless and site.user_verdict() in SOUND
        note(site, "FORCED", change.label, "harmless" if is_harmless else cause_of(outcome))
        harmless += [change.label] if is_harmless else []
        if outcome.ok or site.present() != site.expected:
            site.fill()
    assert not harmless
