"""Only the lab's controller may change its packet filter."""

import json

from lab import redhat

HOSTS = ("ctl", "n1")


def test_firewalld_lets_a_range_of_ports_through_and_a_second_run_changes_nothing(site):
    image = site.lab.image_of("ctl")
    site.lab.discard(*HOSTS)
    site.lab.start(image, HOSTS)
    for host in HOSTS:
        site.sh(host, redhat.offer(f"schedmd/{redhat.VERSIONS[0]}"))
    site.sh("ctl", "systemctl start firewalld && firewall-cmd --state")
    site.sh("ctl", "for when in '' --permanent; do firewall-cmd $when --add-port=60000-65000/tcp; done")
    site.sh("ctl", "systemd-run python3 -m http.server 8000")
    site.write("group_vars/all.yml", json.dumps({"slurm_config": {"SlurmctldPort": "6810-6813"}}))
    site.converge()

    def is_reached(port):
        return site.works("n1", f"python3 -c 'import socket; socket.create_connection((\"ctl\", {port}), 3)'")

    assert [is_reached(port) for port in (6810, 6813, 8000)] == [True, True, False]
    assert site.srun("ctl", "-N1") == ["n1"]
    assert site.converge().changed == 0
