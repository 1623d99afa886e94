"""One story, told in order: each test starts from the cluster and the declarations that the last one left."""

import copy
import json

from lab.directory import Directory
from tests.live import eventually

USERS = ("ada", "bob", "cy", "JDoe")
GPUS = "slurm_gres_config: [{Name: gpu, File: /dev/zero}, {Name: gpu, File: /dev/full}]"
DECLARED = {
    "slurm_config": {"AccountingStorageEnforce": ["limits", "qos"], "PriorityType": "priority/multifactor"},
    "slurm_partitions": {"batch": {"Nodes": "ALL", "Default": True, "QOS": "part", "OverSubscribe": "FORCE:20"}},
    "slurm_qos": {"part": {"MaxTRESPerUser": {"gres/gpu": 1}}, "high": {}},
    "slurm_accounts": {"physics": {}, "bio": {}},
    "slurm_users": {
        "deploy": {"accounts": {"physics": {}}},
        "ada": {"AdminLevel": "Operator", "accounts": {"physics": {}}},
        "bob": {"accounts": {"physics": {}}},
        "cy": {"accounts": {"physics": {}}},
    },
}
CONFIG, PARTITIONS, QOS, ACCOUNTS, MEMBERS = DECLARED.values()


def declare(site, declared=DECLARED):
    site.write("database", "[slurm_database]\nctl")
    site.write("group_vars/slurm_compute.yml", GPUS)
    site.write("group_vars/all.yml", json.dumps(declared))
    return site


def breaking(declared):
    """A copy with a change that fails only in the verification."""
    broken = copy.deepcopy(declared)
    broken["slurm_config"]["TaskProlog"] = "/bin/false"
    return broken


def shown(site, what):
    return site.sh("ctl", f"sacctmgr -nP show {what}").splitlines()


def level(site, user):
    return "".join(shown(site, f"user {user} format=AdminLevel"))


def accounts_of(site, user):
    return sorted(shown(site, f"association cluster=cluster user={user} format=Account"))


def can_submit(site, user, options=""):
    return site.works("ctl", f"cd /; sbatch --test-only {options} --wrap true", user)


def submit(site, user, options="", seconds=3600):
    return site.sh("ctl", f"cd /; sbatch --parsable -o /dev/null --mem=1 {options} --wrap 'sleep {seconds}'", user)


def running(site, user, options=""):
    job = submit(site, user, options)
    eventually(lambda: site.job_state("ctl", job) == "RUNNING")
    return job


def end_jobs(site):
    site.sh("ctl", "squeue -h -o %A | xargs -r scancel")
    eventually(lambda: not site.sh("ctl", "squeue -h; sacct -anX -s R,PD -S now+1 -E now+2"))


def usage(site, user):
    return int(site.sh("ctl", f"sshare -nP -u {user} -U -A physics -o RawUsage").split()[-1])


def test_one_run_turns_accounting_on_with_a_new_gres_and_a_limit_on_it(site):
    for host in ("ctl", "n1"):
        site.sh(host, "; ".join(f"useradd -M -u {3000 + number} {name}" for number, name in enumerate(USERS)))
    site.converge()
    declare(site).converge()
    running(site, "bob", "--gres=gpu:1")
    held = submit(site, "bob", "--gres=gpu:1")
    eventually(lambda: site.sh("ctl", f"squeue -h -j {held} -o %r") == "QOSMaxGRESPerUser")
    assert level(site, "ada") == "Operator"

    CONFIG.update({"Licenses": "matlab:4", "AccountingStorageTRES": ["license/other"]})
    QOS["part"]["MaxTRESPerUser"]["license/matlab"] = 2
    declare(site).converge()
    assert shown(site, "qos part format=MaxTRESPU") == ["gres/gpu=1,license/matlab=2"]
    assert site.job_state("ctl", held) == "PENDING"
    assert site.converge().changed == 0
    end_jobs(site)


def test_a_rollback_keeps_no_new_right_gives_none_back_and_loses_nothing(site):
    site.sh("ctl", "sacctmgr -i add coordinator account=bio names=bob,cy; sacctmgr -i add user cy wckey=blue")
    site.sh("ctl", "sacctmgr -i modify user where name=bob set QOS=+high")
    used = eventually(lambda: usage(site, "bob"))
    broken = breaking(DECLARED)
    broken["slurm_users"] = {
        "deploy": {"AdminLevel": "Administrator", "accounts": {"physics": {"MaxJobs": 9}}},
        "ada": {"accounts": {"physics": {"QOS": ["normal"]}}},
        "bob": {"accounts": {"bio": {}}},
        "nobody": {"AdminLevel": "Administrator", "accounts": {"bio": {}}},
    }
    declare(site, broken).refuses().says("was undone")
    assert [level(site, name) for name in ("deploy", "ada", "nobody")] == ["None", "None", ""]
    assert (accounts_of(site, "bob"), can_submit(site, "bob"), can_submit(site, "cy")) == (["physics"], True, False)
    assert usage(site, "bob") >= used * 0.9
    assert shown(site, "account bio withcoord format=Coordinators") == ["bob"]
    assert "blue" in shown(site, "wckey user=cy format=WCKey")

    declare(site).converge()
    assert (level(site, "ada"), can_submit(site, "cy")) == ("Operator", True)


def test_a_list_of_qos_that_was_changed_by_hand_is_compared_and_restored_as_it_is(site):
    own = "association user=bob WOPLimits WithRawQOSLevel format=QOS"
    MEMBERS["bob"]["QOS"] = ["high"]
    declare(site, breaking(DECLARED)).refuses().says("set QOS=high")
    assert shown(site, own) == ["+high"]
    declare(site).converge()
    assert shown(site, own) == ["high"]
    del MEMBERS["bob"]["QOS"]


def test_a_leaver_and_a_mover_keep_their_jobs_and_hold_nothing_up(site):
    site.sh("ctl", "sacctmgr -i add coordinator account=physics,bio names=ada")
    jobs = [running(site, "ada"), running(site, "cy")]
    pending = submit(site, "ada", "--hold", seconds=1)
    ada = MEMBERS.pop("ada")
    MEMBERS["cy"] = MEMBERS["bob"] = {"accounts": {"bio": {}}}
    PARTITIONS["batch"]["MaxTime"] = "30-00:00:00"
    site.sh("ctl", f"scontrol update JobId={pending} TimeLimit=10")
    declare(site).converge()
    assert "MaxTime=30-00:00:00" in site.sh("ctl", "scontrol show partition batch")
    assert (level(site, "ada"), can_submit(site, "ada")) == ("None", False)
    assert shown(site, "account physics withcoord format=Coordinators") == []
    assert (can_submit(site, "cy"), can_submit(site, "cy", "-A physics")) == (True, False)
    assert (accounts_of(site, "bob"), accounts_of(site, "cy")) == (["bio"], ["bio", "physics"])
    assert shown(site, "account bio withcoord format=Coordinators") == ["bob"]
    site.sh("ctl", f"scontrol release {pending}")
    eventually(lambda: site.job_state("ctl", pending) == "COMPLETED", 90)
    assert site.converge().changed == 0
    assert [site.job_state("ctl", job) for job in jobs] == ["RUNNING"] * 2

    declare(site, {**DECLARED, "slurm_users": {**MEMBERS, "ada": ada}}).converge()
    assert (level(site, "ada"), can_submit(site, "ada")) == ("Operator", True)
    end_jobs(site)
    declare(site).converge()
    assert (shown(site, "user ada"), accounts_of(site, "cy")) == ([], ["bio"])
    assert site.converge().changed == 0


def test_only_the_old_association_goes_and_a_default_account_stays(site):
    ACCOUNTS["life"] = ACCOUNTS.pop("bio")
    MEMBERS["bob"] = {"accounts": {"life": {}}}
    MEMBERS["cy"] = {"accounts": {"life": {}}}
    MEMBERS["deploy"] = {"accounts": {"life": {}, "physics": {"Partition": "batch"}}}
    assert "Warning: `" not in declare(site).converge().output
    assert shown(site, "association user=deploy format=Account,Partition") == ["life|", "physics|batch"]
    assert shown(site, "user bob,cy,deploy format=DefaultAccount") == ["life", "life", "physics"]
    assert (shown(site, "account bio"), can_submit(site, "cy"), can_submit(site, "deploy")) == ([], True, True)
    assert "blue" in shown(site, "wckey user=cy format=WCKey")
    assert site.converge().changed == 0


def test_a_qos_stays_while_a_partition_names_it(site):
    part = QOS.pop("part")
    declare(site).converge().says("the QOS part, because the partition batch names it")
    PARTITIONS["batch"]["QOS"] = "prat"
    declare(site).refuses().says("accounts-invalid")
    del PARTITIONS["batch"]["QOS"]
    declare(site, breaking(DECLARED)).refuses().says("was undone")
    assert shown(site, "qos part format=MaxTRESPU") == [
        f"gres/gpu=1,license/matlab={part['MaxTRESPerUser']['license/matlab']}"
    ]
    declare(site).converge()
    assert shown(site, "qos part") == []


def test_a_name_keeps_its_capitals_and_doctor_names_what_is_not_declared(site):
    site.sh("ctl", "sacctmgr -i add user jdoe account=life; sacctmgr -i modify user bob set AdminLevel=Admin")
    MEMBERS["JDoe"] = MEMBERS["ghost"] = {"accounts": {"life": {}}}
    declare(site).converge().says("no Unix account for ghost,", "user-unknown")
    eventually(lambda: can_submit(site, "JDoe"))
    site.succeeds("doctor").says("bob is Administrator", "privilege-undeclared")
    assert site.converge().changed == 0


def test_a_user_whose_unix_account_comes_later_can_submit_after_the_next_run(site):
    site.sh("ctl", "useradd --uid 1699 ghost")
    declare(site).succeeds("accounts").says("not yet noticed the new Unix account of ghost,")
    site.converge().says("find the new Unix account of ghost (reconfigure)")
    assert can_submit(site, "ghost")
    assert site.converge().changed == 0


def test_a_bar_holds_against_a_qos_that_overrides_it_and_against_scrontab(site):
    QOS["high"] = {"GrpSubmitJobs": 90, "MaxSubmitJobsPerUser": 9, "Description": "Größe  zählt"}
    CONFIG["ScronParameters"] = "enable"
    ACCOUNTS["life"] = {"QOS+": ["high"], "Coordinators": ["cy"]}
    MEMBERS["cy"] = {"accounts": ["life"], "WCKeys": ["red"]}
    declare(site).converge()
    assert shown(site, "qos high format=Description") == ["größe  zählt"]
    assert (can_submit(site, "cy", "-q high"), can_submit(site, "cy", "-q normal")) == (True, True)
    job, other = running(site, "cy"), running(site, "JDoe", "-q high")
    # Debian 12 has no scrontab.
    has_scrontab = site.works("ctl", "command -v scrontab")
    if has_scrontab:
        site.sh("ctl", "scrontab -", "cy", stdin="0 0 29 2 * /bin/true\n")

    MEMBERS["cy"]["suspended"] = True
    del MEMBERS["JDoe"]
    declare(site).converge().says("jdoe can still submit", "bar-ineffective")
    assert (can_submit(site, "cy", "-q high"), can_submit(site, "cy", "-q normal")) == (False, False)
    assert (site.sh("ctl", "squeue -h -u cy -o %A"), site.job_state("ctl", other)) == (job, "RUNNING")
    assert not has_scrontab or site.sh("ctl", "scrontab -l", "cy").startswith("#DISABLED: 0 0 29")
    assert shown(site, "account life withcoord format=Coordinators") == []

    end_jobs(site)
    del MEMBERS["cy"]["suspended"]
    declare(site).converge()
    assert can_submit(site, "cy", "-q high")
    assert shown(site, "account life withcoord format=Coordinators") == ["cy"]


def test_slurmctld_hears_of_what_a_user_inherits_through_several_accounts(site):
    ACCOUNTS["top"], ACCOUNTS["physics"] = {}, {"Parent": "top", "QOS+": ["high"]}
    declare(site).converge()
    ACCOUNTS["top"] = {"MaxJobs": 7, "MaxTRES": {"cpu": 3}, "QOS": ["long"], "DefaultQOS": "long"}
    QOS["long"] = {}
    declare(site).converge()
    held = site.sh("ctl", "scontrol show assoc_mgr flags=assoc users=deploy accounts=physics").partition("=deploy")[2]
    assert ("MaxJobs=7" in held, "MaxTRESPJ=cpu=3\n" in held) == (True, True)
    assert [can_submit(site, "deploy", f"-q {name}") for name in ("long", "high", "normal")] == [True, True, False]
    ACCOUNTS["physics"] = {"Parent": "top"}
    declare(site).converge()
    ACCOUNTS["top"]["QOS"] = ["long", "normal"]
    declare(site).converge()
    assert [can_submit(site, "deploy", f"-q {name}") for name in ("long", "high", "normal")] == [True, False, True]
    ACCOUNTS["top"], ACCOUNTS["physics"] = {}, {"Parent": "top", "QOS+": ["high"]}
    del QOS["long"]
    declare(site).converge()


def test_an_account_follows_a_group_in_ldap_and_loses_nobody_to_its_silence(site):
    directory = Directory(site.lab, "ctl", ["ctl"])
    directory.install()
    students = [f"s{number}" for number in range(8)]
    directory.add_users({name: 20000 + number for number, name in enumerate(students)})
    directory.add_users({"primary": 20100}, gid=21000)
    directory.add_group("course", 21000, students)
    ACCOUNTS["course"] = {"unix_groups": ["course"]}
    MEMBERS["s0"] = {"MaxJobs": 2}
    declare(site).converge()
    everybody = sorted(["|", "primary|", "s0|2", *(f"{name}|" for name in students[1:])])
    assert sorted(shown(site, "association account=course format=User,MaxJobs")) == everybody
    assert site.works("ctl", "cd /; runuser -u primary -- sbatch --test-only --wrap true")

    # In a container, Debian 12's script cannot find its slapd to stop it.
    site.sh("ctl", "pkill -x slapd; while pgrep -x slapd; do sleep 0.2; done")
    site.sh("ctl", "systemctl stop slapd sssd; rm /var/lib/sss/db/* /var/lib/sss/mc/*; systemctl start sssd")
    assert declare(site).converge().says("members-unknown").changed == 0
    site.sh("ctl", "systemctl start slapd; systemctl restart sssd")
    directory.delete("uid=primary")
    for name in students[1:]:
        directory.remove_member("course", name)
    site.refuses().says("plan-id-needed", "removes 8 of")
    site.consents()
    assert sorted(shown(site, "association account=course format=Account,User")) == ["course|", "course|s0"]


def test_another_cluster_of_the_database_keeps_its_users_and_qos(site):
    other = ("add cluster other", "add account life cluster=other", "add user bob account=life cluster=other")
    site.sh("ctl", " && ".join(f"sacctmgr -i {command}" for command in other))
    declare(site, {name: DECLARED[name] for name in ("slurm_config", "slurm_partitions")}).converge()
    assert shown(site, "association cluster=cluster format=Account,User") == ["root|", "root|root"]
    assert shown(site, "association cluster=other account=life format=Account,User") == ["life|", "life|bob"]
    assert [level(site, name) for name in ("root", "bob", "cy")] == ["Administrator", "Administrator", ""]
    assert shown(site, "qos format=Name") == ["normal", "high"]
    assert site.converge().changed == 0
