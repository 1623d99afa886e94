"""What an ordinary user finds on a generated site."""

import re

from lab.hosts import USER
from tests.live import eventually
from tests.rest import submit_over_rest
from tests.sites.generate import LICENCE, NODES


def assert_works(site, design):
    """An ordinary user finds each feature that the site has, and none that it lacks."""
    host = design.login or "ctl"
    assert site.setting(host, "AuthType") == f"auth/{design.auth}"
    assert site.works("n1", "test -e /etc/slurm/slurm.conf") != design.is_configless
    assert ("left" in site.lab.run(host, "scontrol show topology", USER).stdout) == bool(design.topology)

    show = "srun -N2 sh -c 'echo $SLURM_JOB_ID $SLURMD_NODENAME ${FROM_TASK_PROLOG:-no}'"
    jobs, nodes, exported = zip(*map(str.split, site.sh(host, f"timeout 60 {show}", USER).splitlines()))
    assert sorted(nodes) == list(NODES)
    assert set(exported) == {"yes" if "TaskProlog" in design.scripts else "no"}
    assert_scripts_ran(site, design, jobs[0])
    if design.database:
        record = f"COMPLETED|{design.account}"
        eventually(lambda: site.sh(host, f"sacct -nXP -j {jobs[0]} -o State,Account", USER).startswith(record))
    else:
        assert "slurmdbd" not in site.setting(host, "AccountingStorageType")

    gres = f"gpu:{design.gpu_type}" if design.gpu_type else "gpu"
    limited = {limit.tres.partition("/")[0] for limit in design.limits}
    assert_granted(site, host, f"--gres={gres}", design.gpu_type is not None, "gres" in limited)
    assert_granted(site, host, f"--licenses={LICENCE}", design.has_licences, "license" in limited)
    if design.rest:
        token = site.sh("ctl", "scontrol token", USER).partition("=")[2]
        job = submit_over_rest(site, token, design.rest)["job_id"]
        eventually(lambda: site.job_state(host, job) == "COMPLETED")
    assert not site.sh("ctl", "sinfo -h -R"), "A node is out of service"


def assert_scripts_ran(site, design, job):
    assert (site.sh("ctl", f"squeue -h -t all -j {job} -o %k") == "stamped") == ("" in design.scripts)
    eventually(lambda: site.job_state("ctl", job) == "COMPLETED")
    for setting, host in (("Prolog", "n2"), ("Epilog", "n2"), ("PrologSlurmctld", "ctl")):
        assert site.works(host, f"test -e /tmp/{setting}.{job}") == (setting in design.scripts), setting
    assert site.setting("ctl", "HealthCheckProgram").endswith("health.sh") == ("HealthCheckProgram" in design.scripts)


def assert_granted(site, host, option, exists, is_limited):
    """A job gets one of the two GPUs or licences, and both unless a limit holds it."""
    if not exists:
        assert not site.works(host, f"sbatch --test-only {option}:1 --wrap true", USER)
        return
    site.sh(host, f"timeout 60 srun {option}:1 true", USER)
    if not is_limited:
        site.sh(host, f"timeout 60 srun {option}:2 true", USER)
        return
    # Slurm refuses such a job under an association's limit, and holds it under that of a QOS.
    both = site.lab.run(host, f"sbatch --parsable -o /dev/null {option}:2 --wrap true", USER)
    if job := both.stdout.strip():
        eventually(lambda: re.match("PENDING (QOS|Assoc)Max", site.sh(host, f"squeue -h -t all -j {job} -o '%T %r'")))
        site.sh(host, f"scancel {job}", USER)
    else:
        assert re.search("(QOS|Assoc)Max", both.stderr), both.stderr
