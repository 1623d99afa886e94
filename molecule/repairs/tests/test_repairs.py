"""Faults are injected in batches, because each run takes a while. Every test ends with a healthy cluster."""

from functools import partial

import pytest

from tests.live import MUNGE_KEY, RECORDS, SLURM_CONF

pytestmark = pytest.mark.usefixtures("job")


def assert_healthy(site):
    outcome = site.succeeds("doctor").says("nothing is broken on ctl,n[1-2]")
    assert "WARNING" not in outcome.output
    assert outcome.changed == 0


def test_doctor_is_quiet_on_a_healthy_cluster(site):
    assert_healthy(site)


def test_doctor_names_and_site_repairs_what_has_drifted(site):
    conf, key = site.slurm_conf("ctl"), site.key("ctl")
    site.sh("n1", f"echo MinJobAge=1 >>{SLURM_CONF} && chmod 600 /etc/slurm/cgroup.conf && systemctl disable slurmd")
    site.sh("n1", f"head -c 64 /dev/urandom >{MUNGE_KEY}")
    site.sh("n2", "apt-get -qq remove --allow-remove-essential slurmd && systemctl stop munge")
    site.sh("ctl", f"chmod 644 {MUNGE_KEY} && scontrol update NodeName=n1 State=DRAIN Reason=fan")
    site.fails("doctor").says(
        f"n1: {SLURM_CONF} was edited by hand",
        "n1: /etc/slurm/cgroup.conf should belong to root, with mode 0644",
        "n1: slurmd would not start after a reboot",
        "n1: the munge key on disk is not the cluster's",
        "n1: munged is running with a different key",
        "n2: slurmd is not installed",
        "n2: slurmd is not running",
        "n2: munged is not running",
        "ctl: the munge key or munge's directories have the wrong owner or mode",
        "n1: MIXED+DRAIN (fan, by root)",
    )
    assert site.slurm_conf("n1") != conf

    site.converge()
    assert (site.slurm_conf("n1"), site.key("n1")) == (conf, key)
    assert site.sh("ctl", "sinfo -h -n n1 -o %E") == "fan"
    site.sh("ctl", "scontrol update NodeName=n1 State=RESUME")
    assert site.srun("ctl", "-N2") == ["n1", "n2"]
    assert_healthy(site)


def test_site_repairs_a_controller_whose_file_and_key_were_overwritten(site):
    conf, key = site.slurm_conf("ctl"), site.key("ctl")
    site.sh("ctl", f"echo NoSuchOption=1 >>{SLURM_CONF} && head -c 64 /dev/urandom >{MUNGE_KEY}")
    site.converge()
    assert (site.slurm_conf("ctl"), site.key("ctl"), site.key("n1")) == (conf, key, key)


def test_site_restarts_a_stopped_controller_and_a_daemon_whose_package_changed(site):
    before = site.started("n1", "slurmd")
    site.sh("ctl", "systemctl stop slurmctld")
    site.sh("n1", "f=$(readlink -f /usr/sbin/slurmd) && cp $f $f.new && mv $f.new $f")
    site.fails("doctor").says("ctl: slurmctld is not running", "n1: slurmd has not been restarted since")
    site.converge()
    assert site.started("n1", "slurmd") != before


def test_doctor_names_and_site_stops_on_what_it_cannot_repair(site):
    """Containers share one clock, so the skew is only in the Python that the survey runs in."""
    skew = "import time; real = time.time; time.time = lambda: real() + 13 * 3600\n"
    customize = site.sh("n2", "python3 -c 'import sitecustomize as s; print(s.__file__)'")
    site.sh("n2", f"cp {customize} /root/customize && cat >>{customize}", stdin=skew)
    site.sh("n2", "chmod 775 /etc && usermod -u 995 slurm && groupmod -g 995 slurm")
    site.sh("n2", "cp /etc/hosts /root/hosts && echo '127.0.1.1 ctl' >>/etc/hosts")
    phrases = (
        "The clock of n2 is 46",
        "seconds ahead of that of ctl",
        "munged will not start on n2, because users other than root can change /etc.",
        "has uid 64030 on ctl,n1 but 995 on n2",
        "ctl resolves to a loopback address on n2",
    )
    site.fails("doctor").says(*phrases, "n2: slurm has gid 995, but 64030 on ctl")
    site.refuses().says(*phrases)
    assert site.sh("n2", "id -u slurm") == "995"
    site.sh("n2", f"cat /root/customize >{customize} && cat /root/hosts >/etc/hosts && chmod 755 /etc")
    site.sh("n2", "groupmod -g 64030 slurm && usermod -u 64030 slurm")


def test_a_closed_port_is_named_and_version_skew_is_noticed(site):
    """The node's own port is moved, which to the controller is the same as a firewall."""
    site.sh("n2", f"sed 's/^SlurmdPort=.*/SlurmdPort=7777/' {SLURM_CONF} >/root/moved.conf")
    site.sh("n2", "echo 'SLURMD_OPTIONS=\"-f /root/moved.conf\"' >/etc/default/slurmd && systemctl restart slurmd")
    older = "#!/bin/sh\n[ $1 = --version ] && /usr/bin/scontrol -V | sed 's/[0-9]*$/0/' || /usr/bin/scontrol \"$@\"\n"
    site.sh("n2", "cat >/usr/local/bin/scontrol && chmod +x /usr/local/bin/scontrol", stdin=older)
    site.fails("doctor").says("ctl: cannot reach slurmd at n2:6818", "Open that port on n2", "n2: Slurm is 2")
    site.sh("n2", "rm /usr/local/bin/scontrol /etc/default/slurmd && systemctl restart slurmd")
    assert_healthy(site)


def test_a_host_of_another_live_cluster_is_refused(site):
    site.add_hosts("ctl", "other")
    site.write("hosts", "[slurm_controller]\nother\n[slurm_compute]\nn2\n")
    before = site.key("n2")
    site.refuses().says("n2: this host belongs to the live cluster cluster, whose controller is ctl")
    assert site.key("n2") == before
    site.lab.discard("other")


def test_two_nodes_are_repaired_side_by_side_and_a_change_waits_for_both(site):
    site.add_hosts("ctl", "n3")
    site.write("hosts", (site.folder / "hosts").read_text() + "n3\n")
    site.converge()
    site.sh("n2", f"echo '# stale' >>{SLURM_CONF}")
    site.lab.rebuild("n3", site.lab.image_of("ctl"))
    repairing = partial(site.held, "Verify the change", "site.yml", "--limit")
    with repairing("n2") as first, repairing("n3") as second:
        site.refuses("--limit", "n2").says("A repair, by", "has yet to finish n2")
        site.refuses("-e", '{"slurm_config": {"KillWait": 7}}').says("this run concerns the whole cluster")
        first.release()
        outcomes = [second.finish(), first.finish()]
    for outcome, node in zip(outcomes, ("n3", "n2")):
        assert outcome.ok, outcome.output
        outcome.says(f"a test job ran on {node}")
    site.assert_in_service("n2", "n3")
    assert site.converge().changed == 0
    assert not site.works("ctl", f"test -e {RECORDS}/repairs.json")


def test_a_killed_repair_is_finished_without_a_restart_of_any_other_host(site):
    site.write("hosts", (site.folder / "hosts").read_text() + "n3\n")
    started = {host: site.started(host, "slurmd") for host in ("n1", "n2")}, site.started("ctl", "slurmctld")
    site.sh("n2", f"echo '# stale' >>{SLURM_CONF}")
    with site.held("Restart the daemons that go after slurmctld", "site.yml", "--limit", "n2") as run:
        run.kill()
    site.converge("--limit", "n2").says("this host missed an earlier change")
    assert site.started("n2", "slurmd") != started[0]["n2"]
    assert (site.started("n1", "slurmd"), site.started("ctl", "slurmctld")) == (started[0]["n1"], started[1])
    assert site.converge().changed == 0
    assert not site.works("ctl", f"test -e {RECORDS}/repairs.json")
