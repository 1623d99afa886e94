"""One story, told in order: each test starts from the cluster that the last one left."""

import shutil
from pathlib import Path

import pytest

from tests.live import MUNGE_KEY, RECORDS, Site, assert_hidden, eventually
from tests.playbooks import checkout_of

RELEASED = "c03cc12"
STATE = "/var/lib/slurm/slurmctld"
JWT_KEY = "/etc/slurm/jwt_hs256.key"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Built by the released code, with a job that takes one of n1's two CPUs throughout."""
    folder = tmp_path_factory.mktemp("restore")
    site = Site("restore", shutil.copytree(Path(__file__).parents[1] / "inventory", folder / "inventory"))
    site.backups = folder / "backups"
    site.released = Site("restore", site.folder, checkout_of(RELEASED, folder / "released"))
    site.released.converge()
    site.lasting = site.run_job("ctl", seconds=36000)
    return site


def submit(site, name, options="", waits_for="/"):
    """The job writes its name into /tmp/ran whenever it starts."""
    script = f"echo {name}$SLURM_ARRAY_TASK_ID >>/tmp/ran; until [ -e {waits_for} ]; do sleep 0.3; done"
    return site.sh("ctl", f"sbatch --parsable -o /dev/null {options} --wrap '{script}'", user="deploy")


def start(site, name, options=""):
    """It runs until /tmp/NAME is there."""
    job = submit(site, name, options, f"/tmp/{name}")
    eventually(lambda: ran(site, name))
    return job


def ran(site, name):
    return site.sh("n1", "cat /tmp/ran || true").split().count(name)


def accounted(site, *jobs, columns="State"):
    return site.sh("ctl", f"sacct -anXP -j {','.join(jobs)} -o {columns}")


def queue(site, columns="%r"):
    rows = site.sh("ctl", f"squeue -h -r -o '%i|{columns}'").splitlines()
    return dict(row.split("|", 1) for row in rows)


def back_up(site, *options, by=None):
    before = set(site.backups.glob("*.tar"))
    (by or site).succeeds("backup", "-e", f"slurm_backup_dest={site.backups}", *options)
    (archive,) = set(site.backups.glob("*.tar")) - before
    return archive


def restore(site, archive, *options):
    return site.succeeds("restore", "-e", f"slurm_backup_src={archive}", *options)


def lose_state(site):
    """With the keys and records, as if the controller had been reinstalled beside a database that lives."""
    site.sh("ctl", f"systemctl stop slurmctld && rm -rf {STATE}/* {RECORDS}/[achm]*.json {JWT_KEY} {MUNGE_KEY}")


def lose_database(site):
    site.sh("ctl", "systemctl stop slurmdbd && mariadb -e 'drop database slurm_acct_db'")


def has_runaways(site):
    return "No runaway jobs" not in site.sh("ctl", "echo n | sacctmgr show runawayjobs")


def test_the_released_codes_backup_brings_back_no_rotated_key_ended_job_or_used_number(site):
    requeued = start(site, "requeued")
    site.sh("ctl", f"scontrol requeuehold {requeued}")
    running = start(site, "running")
    completes, cancelled, stays = (submit(site, name) for name in ("completes", "cancelled", "stays"))
    array, split = submit(site, "task", "--array=1-4"), submit(site, "split", "--array=1-2")
    follows, if_failed = (submit(site, kind, f"-d {kind}:{completes}") for kind in ("afterok", "afternotok"))
    distant = submit(site, "distant", "--begin=now+1day --qos=normal -L seat:1")
    details = "%a %q %l %V %S %T"
    unchanged = site.sh("ctl", f"scontrol show job {distant} | grep -E 'TRES|QOS|Time|Licenses' | grep -v LastSched")
    lasting = queue(site, details)[site.lasting]
    site.archive = back_up(site, by=site.released)

    site.sh(
        "ctl", f"scancel {cancelled}; scontrol hold {stays},{follows},{array},{split}_1; scontrol release {array}_[1-2]"
    )
    site.sh("ctl", f"scontrol release {requeued}; scontrol update JobId={requeued} StartTime=now")
    site.sh("n1", "touch /tmp/running /tmp/requeued")
    ended = (requeued, running, completes, cancelled, f"{array}_1", f"{array}_2")
    eventually(lambda: {row.split()[0] for row in accounted(site, *ended).splitlines()} == {"COMPLETED", "CANCELLED"})
    eventually(lambda: accounted(site, f"{split}_2") == "COMPLETED")
    old_keys = site.key("ctl"), site.key("ctl", JWT_KEY)
    token = site.sh("ctl", "scontrol token lifespan=36000")
    assert site.works("ctl", f"{token} squeue")
    site.succeeds("rotate_keys")
    later = submit(site, "later", "--hold")
    eventually(lambda: accounted(site, later) == "PENDING")
    # Only now, because at any restart Slurm forgets who has cancelled a job that it still remembers.
    records = accounted(site, *ended, columns="JobID,State,Start,End,ExitCode")
    lose_state(site)

    outcome = restore(site, site.archive, "-vvv").says(
        "[key-renewed]", f"Held: job {if_failed}.", f"ended job {split}_[2]."
    )
    assert_hidden(site.key("ctl", JWT_KEY), outcome.output)
    assert site.key("ctl") == site.key("n1") != old_keys[0]
    assert site.key("ctl", JWT_KEY) != old_keys[1]
    assert not site.works("ctl", f"{token} squeue")
    eventually(lambda: queue(site).keys() == {site.lasting, distant, if_failed})
    runs = {"requeued": 2, "cancelled": 0, "afternotok": 0}
    runs |= dict.fromkeys(("running", "completes", "stays", "afterok", "task1", "task2", "task3", "task4"), 1)
    runs |= {"split1": 1, "split2": 1}
    assert {name: ran(site, name) for name in runs} == runs
    assert accounted(site, *ended, columns="JobID,State,Start,End,ExitCode") == records
    assert queue(site, details)[site.lasting] == lasting
    shown = site.sh("ctl", f"scontrol show job {distant} | grep -E 'TRES|QOS|Time|Licenses' | grep -v LastSched")
    assert shown == unchanged
    assert int(submit(site, "new")) > int(later)
    assert not has_runaways(site)
    site.sh("ctl", f"scancel {distant} {if_failed}")
    assert site.converge().changed == 0


def test_jobs_of_which_nothing_knows_are_held_and_a_leaver_stays_gone(site):
    leaver = site.write(
        "group_vars/slurm_controller.yml", "slurm_users: {daemon: {AdminLevel: Operator, accounts: {physics: {}}}}"
    )
    site.converge()
    running = start(site, "unknown")
    pending, array = submit(site, "pending"), submit(site, "unsure", "--array=1-2")
    archive = back_up(site, "-e", "slurm_backup_keep=1")
    assert [path.name[:4] for path in site.backups.glob("*.tar")] == ["uni-"]
    site.sh("n1", "touch /tmp/unknown")
    eventually(lambda: queue(site).keys() == {site.lasting})
    leaver.unlink()
    later = submit(site, "later", "--hold")
    lose_state(site)
    lose_database(site)

    # The first attempt is cut off once the database is loaded.
    with site.held("Bring the restored queue up to date", "restore", "-e", f"slurm_backup_src={archive}") as run:
        run.kill()
    site.refuses().says("[restore-unfinished]")
    restore(site, archive).says(f"Held: jobs {running}, {pending}, {array}_[1-2].")
    assert not site.sh("ctl", "sacctmgr -n show user daemon")
    assert int(submit(site, "new")) > int(later)
    # Slurm requeues a job that it misses on a node once the node has registered after BatchStartTimeout.
    eventually(
        lambda: site.sh("n1", "systemctl restart slurmd; sleep 3") or site.job_state("ctl", running) == "PENDING"
    )
    held = dict.fromkeys((running, pending, f"{array}_1", f"{array}_2"), "0")
    assert {job: priority for job, priority in queue(site, "%Q").items() if job != site.lasting} == held
    assert [ran(site, name) for name in ("unknown", "pending", "unsure1", "unsure2")] == [1, 1, 1, 1]
    site.sh("ctl", f"scontrol release {pending}", user="deploy")
    eventually(lambda: ran(site, "pending") == 2)
    site.sh("ctl", f"scancel {running} {array}")


def test_an_older_database_books_jobs_to_their_owners_and_brings_back_no_privilege(site):
    def declare(users):
        site.write("group_vars/slurm_controller.yml", f"slurm_users: {{{users}}}")

    physics = "accounts: {physics: {}}"
    declare(f"daemon: {{AdminLevel: Administrator, {physics}}}")
    site.converge()
    forgotten = start(site, "forgotten")
    eventually(lambda: accounted(site, forgotten) == "RUNNING")
    site.sh("ctl", "sacctmgr -i add user sys account=root AdminLevel=Operator")
    archive = back_up(site)
    site.sh("n1", "touch /tmp/forgotten")
    # These get their associations in another order than the restore declares them in.
    declare(f"nobody: {{{physics}}}")
    site.converge()
    declare(f"bin: {{{physics}}}, nobody: {{{physics}}}")
    site.converge()
    eventually(lambda: not site.sh("ctl", f"squeue -h -t all -o %i | grep -x {forgotten} || true"), 90)
    waiting = site.sh("ctl", "sbatch --parsable --hold -D /tmp -o /dev/null --wrap true", user="nobody")
    lose_database(site)
    site.sh("ctl", "printf '[client]\\nuser=root\\npassword=roots-own\\n' >/root/.my.cnf")

    restore(site, archive, "-e", "slurm_restore_state=false").says("loaded the accounting database", "sys is Operator")
    site.sh("ctl", "rm /root/.my.cnf; sacctmgr -i delete user sys")
    assert not site.sh("ctl", "sacctmgr -n show user daemon")
    assert (accounted(site, forgotten), has_runaways(site)) == ("COMPLETED", False)
    for user in ("nobody", "bin"):
        job = site.sh("ctl", "sbatch --parsable -D /tmp -o /dev/null --wrap true", user=user)
        eventually(lambda job=job: accounted(site, job) == "COMPLETED")
        own = site.sh("ctl", f"sacctmgr -nP show association user={user} format=ID")
        assert accounted(site, job, columns="User,AssocID") == f"{user}|{own}"
    site.sh("ctl", f"scontrol release {waiting}")
    eventually(lambda: waiting not in queue(site), 90)


def test_site_on_a_controller_that_has_lost_its_state_gives_out_no_number_again(site):
    site.cancel_jobs("ctl")
    lost = submit(site, "lost", "--begin=now+1day")
    eventually(lambda: accounted(site, lost) == "PENDING")
    eventually(lambda: not site.works("n1", "pgrep slurmstepd"))
    site.archive, site.lost = back_up(site), lost
    site.sh("ctl", f"systemctl stop slurmctld && rm -rf {STATE}/*")
    site.converge().says("[state-missing]")
    assert int(submit(site, "new")) > int(lost)
    assert not has_runaways(site)


def test_a_munge_key_that_no_host_has_any_more_is_made_anew_and_a_job_that_was_closed_unrun_is_not_dropped(site):
    key = site.key("ctl")
    lose_state(site)
    site.lab.rebuild("n1", site.lab.image_of("n1"))
    restore(site, site.archive).says("[key-renewed]", "munge.key", f"Held: job {site.lost}.")
    assert site.key("ctl") == site.key("n1") != key
    assert site.srun("ctl", "-N1") == ["n1"]
