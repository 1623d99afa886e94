"""One story on one cluster. Every run has -vvv and --diff, and all that it prints and leaves is searched."""

import signal

import pytest

from tests.live import RECORDS
from tests.vaults import Secret, encrypted, leaks, leaks_in, unlock, write_vaulted

SCRIPT = """
local key = "zqxtoken" %s
function slurm_job_submit(job, partitions, uid) job.comment = key return slurm.SUCCESS end
function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
"""
FIGURES = ("5-11:59:00", "5-11:47:00")
# The tests change them as the story goes.
VARIABLES = {
    "slurm_config": {"MailDomain": "zqxdomain", "Licenses": "zqxlicence:4", "KillWait": Secret("1")},
    "slurm_partitions": {
        "batch": {"Nodes": "ALL", "Default": True},
        "own": {"Nodes": "n1", "AllowGroups": "zqxone", "MaxTime": Secret("7919"), "Alternate": Secret("batch")},
    },
    "slurm_node_config": {"Features": ["zqxfeature"]},
    "slurmdbd_config": {"StoragePass": "zqxpassword"},
    "slurm_accounts": {"physics": {"Description": "zqxabout"}},
    "slurm_qos": {"short": {"MaxWall": Secret("7919")}},
    "slurm_files": {"job_submit.lua": {"src": "../job_submit.lua"}, "notes": {"content": "zqxnotes"}},
    "slurm_proof_job": "--comment=zqxcomment",
    "slurm_maintain_reason": "zqxreason",
    "munge_key": "zqxA" * 16,
}


@pytest.fixture(autouse=True)
def _vaulted(site, tmp_path):
    unlock(site).env["ANSIBLE_LOCAL_TEMP"] = str(tmp_path / "temporary")
    # Ansible's own defaults, as a user has them.
    settings = site.write("../ansible.cfg", f"[defaults]\ncollections_path = {site.checkout}/collections\n")
    site.env["ANSIBLE_CONFIG"] = str(settings)
    site.write("../job_submit.lua", encrypted(SCRIPT % ""))
    write_vaulted(site, VARIABLES, "jinja")


def play(site, playbook, *args, succeeds=True):
    outcome = site.play(playbook, "-vvv", "--diff", *args)
    assert leaks(outcome.output, *FIGURES) == []
    assert outcome.ok == succeeds, outcome.output
    return outcome


def test_the_daemons_get_the_real_values(site):
    for host in ("ctl", "n1"):
        site.sh(host, "groupadd -f zqxone && groupadd -f zqxtwo")
    play(site, "site.yml")
    assert "AllowGroups=zqxone" in site.sh("ctl", "scontrol show partition own")
    assert site.sh("ctl", f"squeue -h -t all -j {site.submit('ctl', seconds=0)} -o %k") == "zqxtoken"


def test_a_change_shows_neither_the_new_value_nor_the_earlier_one(site):
    VARIABLES["slurm_partitions"]["own"].update(AllowGroups="zqxtwo", MaxTime=Secret("7907"))
    VARIABLES["slurm_accounts"]["physics"]["Description"] = "zqxother"
    del VARIABLES["slurm_config"]["MailDomain"]
    write_vaulted(site, VARIABLES, "inline")
    plan = play(site, "site.yml", "--check").says("MailDomain (hidden) -> unset", "PartitionName=batch")
    assert plan.line("partition own:").count("(hidden) -> (hidden)") == 2
    play(site, "site.yml")
    assert f"MaxTime={FIGURES[1]}" in site.sh("ctl", "scontrol show partition own")


def test_what_slurmctld_quotes_of_a_vaulted_script_is_hidden(site):
    site.write("../job_submit.lua", encrypted(SCRIPT % '"zqx quoted"'))
    play(site, "site.yml", succeeds=False).says("job_submit.lua:2", "near '(hidden)'")
    play(site, "history").says("job_submit.lua")
    assert leaks(site.sh("ctl", f"cat {RECORDS}/history.json"), *FIGURES) == []


def test_doctor_hides_a_value_that_was_changed_by_hand(site, tmp_path):
    site.sh("ctl", "scontrol update PartitionName=own AllowGroups=zqxone MaxTime=7919")
    site.sh("n1", "sed -i s/zqxfeature/zqxedited/ /etc/slurm/slurm.conf")
    play(site, "doctor", "-e", f"doctor_dest={tmp_path}/out/doctor.json", succeeds=False).says("AllowGroups")
    assert leaks_in(tmp_path / "out", *FIGURES) == []
    play(site, "site.yml")


def test_the_other_playbooks_show_none(site, tmp_path):
    tasks = site.write("../tasks.yml", "- ansible.builtin.ping:")
    play(site, "maintain", "-e", f"slurm_maintain_nodes=n1 slurm_maintain_tasks={tasks}")
    play(site, "backup", "-e", f"slurm_backup_dest={tmp_path}/backups")
    (archive,) = (tmp_path / "backups").glob("*.tar")
    for playbook, *args in (["restore", "-e", f"slurm_backup_src={archive}"], ["rotate_keys"], ["upgrade"]):
        assert leaks(site.play(playbook, "-vvv", "--diff", "--check", *args).output, *FIGURES) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_terminated_run_leaves_nothing_to_read(site, tmp_path, number):
    site.write("../job_submit.lua", encrypted(SCRIPT % "-- zqxnewer"))
    with site.held("Rehearse the change", "site.yml", "--check") as run:
        run.send_signal(number)
    assert list((tmp_path / "temporary").rglob("schedule"))
    assert leaks_in(tmp_path / "temporary") == []


def test_modules_get_their_arguments_in_no_file_unless_sudo_needs_a_terminal(site):
    assert " PUT " not in play(site, "history").says("History of").output
    site.sh("ctl", "echo Defaults requiretty >/etc/sudoers.d/terminal")
    try:
        play(site, "history").says("History of", " PUT ")
    finally:
        site.sh("ctl", "rm /etc/sudoers.d/terminal")


def test_no_vaulted_value_is_in_a_process_list_or_in_ansibles_log_on_a_host(site):
    site.sh("ctl", "systemd-run --unit=watcher sh -c 'while sleep 0.02; do ps -eww -o args >>/root/processes; done'")
    VARIABLES["slurmdbd_config"]["StoragePass"] = "zqxpassword2"
    write_vaulted(site, VARIABLES, "file")
    site.write("../job_submit.lua", encrypted(SCRIPT % "-- newer"))
    try:
        play(site, "site.yml")
    finally:
        site.sh("ctl", "systemctl stop watcher")
    processes = site.sh("ctl", "sort -u /root/processes")
    assert "slurmdbd" in processes
    assert leaks(processes) == []
    logged = site.sh("ctl", "journalctl -o short").splitlines()
    assert leaks("\n".join(line for line in logged if "ansible" in line)) == []
