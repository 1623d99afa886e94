"""Runs inside a container with no network: loads policies into real daemons, and says what became of each job.

Reads one JSON policy a line on standard input, and writes one JSON answer a line, in any order. Each job is alone on
an empty cluster of cloud nodes whose ResumeProgram does nothing, so it is allocated nodes and never runs. Most of the
time goes into waiting for the schedulers' next round, so several clusters work side by side on one MariaDB.
"""

import json
import os
import pwd
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

SETUP = json.loads(sys.argv[1])
# In seconds. Only a daemon that hangs uses them up.
PATIENCE = 120
SEPARATOR = "\x1f"
MAIN_ROUND = re.compile(r"Running job scheduler")
BACKFILL_ROUND = re.compile(r"backfill.*: beginning(?s:.*)(completed testing|no jobs to backfill)", re.IGNORECASE)
LEFT_OVER = re.compile(r"(Mins\w*|Wall)=\S*\(0*[1-9]")
SLURM_CONF = """\
ClusterName=judge
SlurmctldHost=localhost
SlurmctldPort={port}
SlurmctldPidFile={folder}/slurmctld.pid
StateSaveLocation={folder}/state
AccountingStoragePort={database_port}
ProctrackType=proctrack/linuxproc
MpiDefault=none
MailProg=/bin/true
MessageTimeout=100
PriorityType=priority/basic
SlurmctldDebug=debug
DebugFlags=Backfill
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
ResumeProgram=/bin/true
SuspendProgram=/bin/true
SuspendTime=30000
ResumeTimeout=30000
SlurmdTimeout=0
SlurmctldParameters=power_save_interval=1
"""
SLURMDBD_CONF = """\
DbdHost=localhost
DbdPort={database_port}
PidFile={folder}/slurmdbd.pid
SlurmUser=slurm
MessageTimeout=100
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageLoc={name}
"""
# slurmctld adds the TRES that it tracks to the database, and nothing else can.
FIRST_POLICY = """\
SlurmUser=slurm
AccountingStorageType=accounting_storage/slurmdbd
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=n1 State=CLOUD
PartitionName=p Nodes=n1
"""


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def wait_until(has_happened, what, pause=0.05):
    deadline = time.monotonic() + PATIENCE
    while not has_happened():
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(pause)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def sql(text):
    return run("mariadb", "--skip-column-names", input=text)


def prepare():
    # Slurm's lookups fail on a host whose only address is 127.0.0.1.
    run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
    Path("/etc/nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
    for group in sorted({group for groups in SETUP["groups"].values() for group in groups}):
        run("groupadd", "--force", group)
    for user, (primary, *others) in SETUP["groups"].items():
        run("useradd", "--gid", primary, "--groups", ",".join(others), user)
    Path("/run/munge").mkdir(exist_ok=True)
    run("munged", "--force")
    Path("/run/mysqld").mkdir(exist_ok=True)
    run("mariadb-install-db", "--no-defaults", "--datadir=/work/mysql", "--user=root", "--skip-test-db")
    server = ["mariadbd", "--no-defaults", "--datadir=/work/mysql", "--user=root", "--skip-grant-tables"]
    server += ["--socket=/run/mysqld/mysqld.sock", "--bind-address=127.0.0.1", "--max-connections=1000"]
    subprocess.Popen(server, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_until(lambda: is_listening(3306), "MariaDB")


class Cluster:
    def __init__(self, number):
        self.name, self.folder = f"slurm{number}", Path(f"/work/{number}")
        self.ports = {"slurmctld": 7000 + number, "slurmdbd": 8000 + number}
        self.environment = {"PATH": os.environ["PATH"], "SLURM_CONF": f"{self.folder}/slurm.conf"}
        self.daemons = {}
        self.folder.mkdir()
        sql(f"create database {self.name}; create database {self.name}_empty;")
        self.install({"slurm.conf": FIRST_POLICY + SETUP["tracked"]})
        self.start("slurmdbd")
        self.slurm("sacctmgr", "--immediate", "add", "cluster", "judge")
        self.start("slurmctld")
        self.stop()
        tables = sql(f"show full tables from {self.name} where table_type = 'BASE TABLE';").splitlines()
        self.tables = [line.split()[0] for line in tables]
        sql("".join(f"create table {self.name}_empty.{t} as select * from {self.name}.{t};" for t in self.tables))

    def install(self, files):
        shutil.rmtree(self.folder)
        (self.folder / "state").mkdir(parents=True)
        names = {"folder": self.folder, "name": self.name, "port": self.ports["slurmctld"]}
        names["database_port"] = self.ports["slurmdbd"]
        own = {"slurm.conf": SLURM_CONF.format(**names) + files["slurm.conf"]}
        for name, text in {**files, **own, "slurmdbd.conf": SLURMDBD_CONF.format(**names)}.items():
            (self.folder / name).write_text(text)
        (self.folder / "slurmdbd.conf").chmod(0o600)
        for path in (self.folder, *self.folder.iterdir()):
            shutil.chown(path, "slurm")

    def log(self, daemon, start=0):
        with open(self.folder / f"{daemon}.log", errors="replace") as file:
            file.seek(start)
            return file.read()

    def start(self, name):
        with open(self.folder / f"{name}.log", "w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            daemon = subprocess.Popen([name, "-D"], env=self.environment, start_new_session=True, **streams)
        self.daemons[name] = daemon
        question = ("sacctmgr", "show", "stats") if name == "slurmdbd" else ("scontrol", "show", "partitions")
        wait_until(lambda: daemon.poll() is not None or is_listening(self.ports[name]), name)
        if subprocess.run(question, env=self.environment, capture_output=True, check=False).returncode:
            raise RuntimeError(f"{name} does not answer: {self.log(name)[-400:]}")

    def start_with_nodes(self):
        """Slurm prefers nodes that are powered up. All are from the start, so no job changes what the next gets."""
        self.start("slurmctld")
        self.slurm("scontrol", "update", f"NodeName={','.join(self.nodes)}", "State=POWER_UP")
        wait_until(
            lambda: self.slurm("scontrol", "show", "nodes").count("POWERING_UP") == len(self.nodes), "power", 0.5
        )

    def stop(self, *names):
        for daemon in map(self.daemons.pop, names or list(self.daemons)):
            if daemon.poll() is None:
                os.killpg(daemon.pid, 9)
            daemon.wait()

    def slurm(self, *command, **options):
        return run(*command, env=self.environment, **options)

    def load(self, commands):
        """Returns the accounts as slurmdbd then lists them."""
        own, empty = self.name, f"{self.name}_empty"
        emptying = (f"delete from {own}.{t}; insert into {own}.{t} select * from {empty}.{t};" for t in self.tables)
        sql("set foreign_key_checks = 0;" + "".join(emptying))
        self.start("slurmdbd")
        script = "".join(f"{command}\n" for command in (*commands, "quit"))
        self.slurm("sacctmgr", "--immediate", "--quiet", input=script)
        listed = {}
        for entity, (keys, names, *conditions) in SETUP["listings"].items():
            text = self.slurm("sacctmgr", "-nP", "show", entity, *conditions, f"format={','.join(keys + names)}")
            rows = (line.split("|") for line in text.splitlines())
            listed[entity] = {"|".join(row[: len(keys)]): dict(zip(names, row[len(keys) :])) for row in rows}
        return listed

    def judge(self, policy):
        self.install(policy["files"])
        self.nodes = policy["nodes"]
        try:
            accounts = {} if policy["commands"] is None else self.load(policy["commands"])
            self.start_with_nodes()
            self.has_backfill = "sched/builtin" not in policy["files"]["slurm.conf"]
            self.limits_minutes = any("Mins=" in command for command in policy["commands"] or ())
            fates = [self.fate(user, options) for user, options in policy["jobs"]]
            return {"accounts": accounts, "fates": fates}
        finally:
            self.stop()

    def queue(self):
        columns = ",".join(f"{name}:{SEPARATOR}" for name in SETUP["job_fields"].values())
        lines = self.slurm("squeue", "--all", "--noheader", f"--Format={columns}").replace("(null)", "").splitlines()
        return [dict(zip(SETUP["job_fields"], line.split(SEPARATOR))) for line in lines]

    def fate(self, user, options):
        """sbatch's error, or the job as squeue shows it once it has nodes or both schedulers have passed it over."""
        account = pwd.getpwnam(user)
        identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        command = ["sbatch", "--parsable", "--output=/dev/null", "--wrap=true", *options.split()]
        start = (self.folder / "slurmctld.log").stat().st_size
        done = subprocess.run(command, env=self.environment, cwd="/", capture_output=True, text=True, **identity)
        if done.returncode:
            return {"error": done.stderr}

        def is_decided():
            since = self.log("slurmctld", start).partition("_slurm_rpc_submit_batch")[2]
            has_passed = MAIN_ROUND.search(since) and (not self.has_backfill or BACKFILL_ROUND.search(since))
            return has_passed or "sched: Allocate" in since

        try:
            wait_until(is_decided, f"the schedulers' round after {options}: {done.stdout}")
            rows = self.queue()
        finally:
            self.slurm("scancel", "--quiet", done.stdout.strip())
        wait_until(lambda: not self.queue(), f"an empty queue after {options}")
        # Under a UsageFactor, Slurm may go on counting a cancelled job's minutes against a limit.
        has_run = any(row["nodes"] for row in rows)
        if has_run and self.limits_minutes and LEFT_OVER.search(self.slurm("scontrol", "show", "assoc_mgr")):
            self.stop("slurmctld")
            run("find", f"{self.folder}/state", "-mindepth", "1", "-delete")
            self.start_with_nodes()
        # Only an array's first task has found the cluster empty.
        return {"job": min(rows, key=lambda row: (row["state"] == "PENDING", row["id"]))}


def work(number, reading, writing):
    cluster = None
    while True:
        with reading:
            line = sys.stdin.readline()
        if not line:
            return
        policy = json.loads(line)
        try:
            cluster = cluster or Cluster(number)
            answer = cluster.judge(policy)
        except Exception as failure:
            answer = {"failure": f"{traceback.format_exc()}{getattr(failure, 'stderr', '')}"}
        with writing:
            print(json.dumps({"number": policy["number"], **answer}), flush=True)


def main():
    prepare()
    locks = threading.Lock(), threading.Lock()
    workers = [threading.Thread(target=work, args=[number, *locks]) for number in range(SETUP["clusters"])]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


if __name__ == "__main__":
    main()
