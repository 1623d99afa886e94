"""Runs inside a container with no network: starts a real daemon on each set of files, and says what it did.

Reads one JSON request a line on standard input, and writes one JSON answer a line.
"""

import contextlib
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

FOLDER = Path("/etc/slurm")
STATE = Path("/var/spool/slurmctld")
LOG = Path("/tmp/daemon.log")
NODE_LOG = Path("/tmp/slurmd.log")
# What a node's files may name. Debian's slurmd adds its node's name to a BasePath.
NODE_FOLDERS = (
    Path("/var/spool/slurmd"),
    *(Path(base, "n1") for base in ("/srv/jobs", "/tmp", "/dev/shm", "/var/tmp")),
)
DEVICES = [Path(f"/dev/card{number}") for number in range(8)]
# Slurm waits a minute for a missing file before it gives up. It says so at once.
WAITING = "retrying in 1sec up to 60sec"
# In seconds. Only a program that hangs uses them up, so they can be enough for a busy machine.
PATIENCE = 60
# A node registers, and a job that does nothing ends, within a fraction of this.
SHORT_PATIENCE = 8
NO_ROUTE = "192.0.2.1"
HOST_SETTING = re.compile(r"(?:Host|Hostname|Controller|Addr|NodeName)\s*[-*+/]?=\s*([^\s#]+)", re.IGNORECASE)


def resolve_every_name(server):
    """A name server whose one answer has no route. slurmctld stalls for seconds on each name that has no answer."""
    while True:
        query, client = server.recvfrom(512)
        question = query[12 : query.index(b"\0", 12) + 5]
        wants_ipv4 = question[-4:-2] == b"\0\1"
        answer = bytes.fromhex("c00c 0001 0001 0000003c 0004") + socket.inet_aton(NO_ROUTE) if wants_ipv4 else b""
        server.sendto(query[:2] + struct.pack("!5H", 0x8180, 1, wants_ipv4, 0, 0) + question + answer, client)


def prepare():
    # Slurm's lookups fail on a host whose only address is 127.0.0.1.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    Path("/etc/nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files dns\n")
    Path("/etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 53))
    threading.Thread(target=resolve_every_name, args=[server], daemon=True).start()
    for device in DEVICES:
        device.symlink_to("/dev/zero")
    Path("/run/munge").mkdir(exist_ok=True)
    subprocess.run(["munged", "--force"], check=True, stderr=subprocess.DEVNULL)


def name_hosts(config):
    """The name server is no help with a malformed name, and slurmctld would stall for up to 40 seconds on it."""
    names = (name for value in HOST_SETTING.findall(config) for name in re.split("[()]", value))
    malformed = "".join(f"{NO_ROUTE} {name}\n" for name in names if re.search(r"[^\w.-]|^-", name, re.ASCII))
    Path("/etc/hosts").write_text(f"127.0.0.1 localhost\n127.0.0.2 {socket.gethostname()}\n{malformed}")


def install(files):
    name_hosts(files.get("slurm.conf", ""))
    for folder in (FOLDER, STATE, *NODE_FOLDERS):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    for name, text in files.items():
        path = FOLDER / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        path.chmod(0o600 if name == "slurmdbd.conf" or name.endswith(".key") else 0o644)


def log():
    return LOG.read_text(errors="replace")


def is_listening():
    # The tables of sockets take milliseconds to read even when they are empty. Their counts do not.
    counts = "".join(Path("/proc/net", name).read_text() for name in ("sockstat", "sockstat6"))
    if "TCP: inuse 0 " in counts and "TCP6: inuse 0\n" in counts:
        return False
    rows = (row.split() for table in ("tcp", "tcp6") for row in Path("/proc/net", table).read_text().splitlines())
    return any(row[3] == "0A" for row in rows)


def wait_until(has_happened, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not has_happened():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.003)


def has_given_up(daemon):
    return daemon.poll() is not None or WAITING in log()


def scontrol(daemon, *words):
    """scontrol's output, or None if the daemon dies or does not answer."""
    with open("/tmp/scontrol.out", "w+", errors="replace") as output:
        client = subprocess.Popen(["scontrol", *words], stdout=output, stderr=subprocess.DEVNULL)
        try:
            wait_until(lambda: client.poll() is not None or has_given_up(daemon))
        finally:
            client.kill()
        succeeded = client.wait() == 0
        output.seek(0)
        return output.read() if succeeded else None


def start(command, log_file=LOG):
    with log_file.open("w") as output:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True)


def kill(daemon):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(daemon.pid, 9)
    daemon.wait()


def stop(daemon):
    kill(daemon)
    wait_until(lambda: not is_listening())


def slurmd(controller, node):
    """Whether the node's slurmd starts, what state the node is then in, and whether an ordinary user's job runs."""
    # In namespaces of its own, so that its steps and their mounts end with it.
    daemon = start(["unshare", "--mount", "--pid", "--fork", "--mount-proc", "slurmd", "-D", "-N", node], NODE_LOG)
    answer = {}

    def has_registered():
        answer["node"] = scontrol(controller, "--oneliner", "show", "node", node) or ""
        return "SlurmdStartTime=2" in answer["node"]

    try:
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: daemon.poll() is not None or has_registered(), SHORT_PATIENCE)
        if daemon.poll() is None:
            answer["job_error"] = plain_job()
        answer["slurmd_runs"] = daemon.poll() is None
        return {**answer, "slurmd_log": NODE_LOG.read_text(errors="replace")}
    finally:
        kill(daemon)


def plain_job():
    """Why a job with no options does not run, or nothing."""
    command = ["timeout", "--signal=KILL", str(SHORT_PATIENCE), "srun", "--immediate=2", "true"]
    done = subprocess.run(command, user="nobody", cwd="/", stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return (done.stderr.decode(errors="replace") or "srun did not end") if done.returncode else ""


def slurmctld(node):
    """Accepted means that it answers a request, which it does only once it has read everything."""
    daemon = start(["slurmctld", "-D"])
    answer = {"accepted": False}

    def has_answered():
        partitions = scontrol(daemon, "--all", "--oneliner", "show", "partitions") if is_listening() else None
        if partitions is not None:
            nodes = scontrol(daemon, "--all", "--future", "--oneliner", "show", "nodes")
            if daemon.poll() is None:
                answer.update(accepted=True, partitions=partitions, nodes=nodes or "")
        return answer["accepted"]

    try:
        wait_until(lambda: has_given_up(daemon) or has_answered())
        if node and answer["accepted"]:
            answer.update(slurmd(daemon, node))
    except TimeoutError:
        answer["accepted"] = None
    finally:
        stop(daemon)
    return answer


def run(command, until):
    """Until the program ends, or logs that text. A log that was cut off at some time would verify nothing."""
    daemon = start(command)
    try:
        wait_until(lambda: daemon.poll() is not None or (until and until in log()))
    except TimeoutError:
        return {"hung": True}
    finally:
        stop(daemon)
    return {}


def main():
    prepare()
    for line in sys.stdin:
        request = json.loads(line)
        install(request["files"])
        answer = run(request["command"], request["until"]) if request["command"] else slurmctld(request["node"])
        print(json.dumps({**answer, "log": log()}), flush=True)


if __name__ == "__main__":
    main()
