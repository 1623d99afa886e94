"""One story, told in order: each test starts from the cluster that the last one left."""

import json
import threading

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts.settings import (
    GROUPS,
    ROWS,
    SETTINGS,
    SINCE,
)

from tests.live import assert_hidden, eventually
from tests.rest import submit_over_rest

JWT_KEY = "/etc/slurm/jwt_hs256.key"
ENFORCED = "slurm_config: {AccountingStorageEnforce: [limits, qos]}\n"
DECLARED = """
slurm_qos:
  short: {{MaxWall: "{wall}", Flags: [DenyOnLimit], Priority: 10, MaxTRESPerUser: {{cpu: 8, mem: 500G}}}}
slurm_accounts:
  physics: {{Parent: science, Fairshare: 20, Description: Particle Physics}}
  science: {{GrpTRES: cpu=100}}
slurm_users:
  deploy: {{accounts: {{physics: {{QOS: [short], DefaultQOS: short}}, science: {{MaxJobs: 3}}}}}}
"""


def password(site):
    return site.sh("db", "sed -n s/^StoragePass=//p /etc/slurm/slurmdbd.conf")


def accounted(site, job):
    return site.sh("ctl", f"sacct -nXP -j {job} -o State")


def listed(site, what):
    return site.sh("ctl", f"sacctmgr -nP show {what}").splitlines()


def test_group_membership_alone_gives_accounting_and_no_secret_is_shown(site, tmp_path):
    watch = "while [ ! -e /tmp/done ]; do ps -eo args; sleep 0.05; done | sort -u"
    seen = []
    watcher = threading.Thread(target=lambda: seen.append(site.sh("db", watch)))
    watcher.start()
    try:
        outcome = site.converge("-vvv", "--diff")
    finally:
        site.sh("db", "touch /tmp/done")
        watcher.join()
    job = site.submit("ctl", seconds=1)
    eventually(lambda: accounted(site, job) == "COMPLETED")
    assert listed(site, "cluster format=Cluster") == ["cluster"]

    site.succeeds("render", "-e", f"render_dir={tmp_path}/files")
    rendered = "".join(path.read_text() for path in (tmp_path / "files").iterdir())
    assert "slurmdbd" in seen[0]
    for shown in (outcome.output, seen[0], rendered):
        assert password(site) not in shown
        for secret in (password(site).encode(), site.key("ctl", JWT_KEY), site.key("ctl")):
            assert_hidden(secret, shown)
    assert site.converge().changed == 0


def test_rest_takes_a_job_with_a_token_and_refuses_one_without(site):
    assert site.sh("ctl", "ss -Hltn 'sport = 6820' | awk '{print $4}'") == "127.0.0.1:6820"
    assert site.sh("ctl", "ps -o user:20= -C slurmrestd") == "slurmrestd"
    token = site.sh("ctl", "scontrol token username=deploy").partition("=")[2]
    job = submit_over_rest(site, token)["job_id"]
    eventually(lambda: accounted(site, job) == "COMPLETED")
    assert submit_over_rest(site, "")["refused"] == 401

    site.succeeds("rotate_keys", "-e", "slurm_rotate=jwt")
    assert site.key("ctl", JWT_KEY) == site.key("db", JWT_KEY)
    assert not submit_over_rest(site, token).get("job_id")
    assert submit_over_rest(site, site.sh("ctl", "scontrol token username=deploy").partition("=")[2])["job_id"]


def test_enforcement_is_refused_while_a_user_with_a_job_has_no_association(site):
    job = site.run_job("ctl", "-t 20")
    site.write("group_vars/all.yml", ENFORCED)
    site.refuses().says(f"would lose job {job}", "deploy has no association")

    site.write("group_vars/all.yml", ENFORCED + DECLARED.format(wall="00:30:00"))
    site.converge()
    assert site.job_state("ctl", job) == "RUNNING"
    site.cancel_jobs("ctl")


def test_a_qos_limit_refuses_a_job_until_it_is_edited(site):
    before = password(site)
    assert "QOSMaxWallDurationPerJobLimit" in site.lab.run("ctl", "srun -t 60 true", "deploy").stderr
    site.write("group_vars/all.yml", ENFORCED + DECLARED.format(wall="02:00:00"))
    site.converge("--check", "--diff").says("sacctmgr modify qos where name=short set MaxWall=02:00:00")
    assert listed(site, "qos short format=MaxWall") == ["00:30:00"]
    site.converge()
    eventually(lambda: site.works("ctl", "srun -t 60 true", "deploy"))
    assert site.converge().changed == 0
    assert password(site) == before


def test_every_setting_can_be_set_changed_and_cleared(site):
    """The module reads the database back, and fails on a setting that Slurm does not show as it was declared."""
    samples = {
        "number": (3, 4),
        "fraction": (0.5, 0.25),
        "seconds": (30, 90),
        "time": ("1-00:00:00", 90),
        "tres": ("cpu=4,mem=1G", "node=2"),
    }
    words = {
        "Flags": ("DenyOnLimit,NoReserve", "NoDecay"),
        "Preempt": ("normal", "short"),
        "PreemptMode": ("requeue", "cancel"),
        "Description": ("One, two", "three"),
        "Organization": ("Here", "there"),
        "QOS": ("normal,short", "short"),
        "DefaultQOS": ("short", "short"),
    }

    def every(entity, turn):
        # The others name people, or are not in every release.
        plain = (each for each in SETTINGS[entity].items() if each[1] not in (ROWS, GROUPS))
        values = {name: words.get(name) or samples[kind] for name, kind in plain if (entity, name) not in SINCE}
        return {name: pair[turn] if turn < 2 else None for name, pair in values.items()}

    site.write("group_vars/all/site.yml", ENFORCED + DECLARED.format(wall="02:00:00"))
    for turn, parent in enumerate(("science", "physics", "root")):
        associations = {"full": every("association", turn), "science": {"Partition": "batch", "MaxJobs": turn + 1}}
        declared = {
            "slurm_qos": {"full": every("qos", turn)},
            "slurm_accounts": {"full": {"Parent": parent, **every("account", turn), **every("association", turn)}},
            "slurm_users": {"ada": {"AdminLevel": ("Operator", "Admin", None)[turn], "accounts": associations}},
        }
        site.write("group_vars/all/every.json", json.dumps(declared))
        assert site.converge().changed == 1
        assert listed(site, "qos full format=MaxWall,GrpTRES") == [
            ("1-00:00:00|cpu=4,mem=1G", "01:30:00|node=2", "|")[turn]
        ]
    site.sh("ctl", "sacctmgr -i delete user ada")


def test_2000_users_take_as_many_reads_as_one_and_go_only_with_the_plans_id(site):
    # An old sacctmgr refuses a newer field before it reads anything, and is then asked without it.
    counting = '#!/bin/sh\n/usr/bin/sacctmgr "$@" && echo "$@" >>/tmp/sacctmgr.log\n'
    site.sh("ctl", "cat >/usr/local/bin/sacctmgr && chmod +x /usr/local/bin/sacctmgr", stdin=counting)

    def reads(count, run=site.converge):
        users = "".join(f"  u{n}: {{accounts: {{{'physics' if n % 2 else 'science'}: {{}}}}}}\n" for n in range(count))
        site.write("group_vars/all.yml", ENFORCED + DECLARED.format(wall="02:00:00") + users)
        site.sh("ctl", ": >/tmp/sacctmgr.log")
        run()
        return int(site.sh("ctl", "grep -c ' show ' /tmp/sacctmgr.log"))

    # This removes what the last test declared.
    reads(0)
    assert reads(1) == reads(2000) < 25
    assert len(listed(site, "user format=User")) == 2002
    assert reads(2000) == 5
    reads(1999)
    assert len(listed(site, "user format=User")) == 2001
    reads(0, site.consents)
    assert listed(site, "user format=User") == ["deploy", "root"]


def test_a_supplied_password_and_a_wrong_mode_are_taken_care_of(site):
    supplied = "it's #1 \\ `so` $secret"
    site.sh("db", "chown root /etc/slurm/slurmdbd.conf && chmod 644 /etc/slurm/slurmdbd.conf")
    site.write(
        "group_vars/all.yml",
        f"{ENFORCED}{DECLARED.format(wall='02:00:00')}slurmdbd_config: {{StoragePass: {json.dumps(supplied)}}}",
    )
    assert "$secret" not in site.converge("-vvv", "--diff").output
    assert site.sh("db", "stat -c %U:%a /etc/slurm/slurmdbd.conf") == "slurm:600"
    assert site.sh("db", "MYSQL_PWD=$(cat) mariadb -N -u slurm -e 'select 1'", stdin=supplied) == "1"
    assert listed(site, "qos short format=MaxWall") == ["02:00:00"]
