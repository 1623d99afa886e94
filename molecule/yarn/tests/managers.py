"""Real ResourceManager processes on loopback. Without a node of nodes.py, an application waits for ever."""

import getpass
import http.client
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tests.judges.hadoop import install
from tests.judges.hadoop.case import xml
from tests.live import eventually

HOME = install.HOME.parent / "labs" / "yarn"
CONNECTIONS = HOME / "connections.json"
VERSION = os.environ.get("YARN_LAB_HADOOP", "3.4")
PAIR = ("rm1", "rm2")
ADMIN = getpass.getuser()

_RM = "yarn.resourcemanager."
_ADDRESSES = ("address", "admin.address", "scheduler.address", "resource-tracker.address", "webapp.address")
_FIRST_QUEUES = {"root.queues": "default", "root.default.capacity": "100"}
_SITE = {
    f"{_RM}scheduler.class": "org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler",
    f"{_RM}connect.max-wait.ms": "5000",
    f"{_RM}connect.retry-interval.ms": "200",
}
_LOGGING = (
    "log4j.rootLogger=WARN,out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\n"
    "log4j.appender.out.target=System.err\nlog4j.appender.out.layout=org.apache.log4j.SimpleLayout\n"
)
SMALL_JVM = ("-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")


class Manager:
    def __init__(self, name):
        self.name = name
        self.folder = HOME / name
        self.file = self.folder / "capacity-scheduler.xml"
        self.command = self.folder / "yarn"

    def configure(self, site, web_address):
        self.folder.mkdir(parents=True)
        self.file.write_bytes(xml(_FIRST_QUEUES))
        (self.folder / "yarn-site.xml").write_bytes(xml({**_SITE, **site}))
        (self.folder / "log4j.properties").write_text(_LOGGING)
        (self.folder / "web").write_text(web_address)
        # Hadoop's own script is not on Maven Central. This is all that it does for rmadmin.
        java = shlex.join([*install.java_command(VERSION, Path("@")), *SMALL_JVM, install.RMADMIN])
        java = java.replace("'@", '"$HADOOP_CONF_DIR"\'')
        self.command.write_text(f'#!/bin/sh\n[ "$1" = rmadmin ] || exit 2\nshift\nexec {java} "$@"\n')
        self.command.chmod(0o755)

    def count_cores(self):
        """Before the start, because no refresh changes the calculator."""
        calculator = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
        self.file.write_bytes(xml({**_FIRST_QUEUES, "resource-calculator": calculator}))

    def variables(self):
        return {
            "ansible_connection": "local",
            "ansible_become": False,
            "ansible_python_interpreter": sys.executable,
            "yarn_conf_dir": str(self.folder),
            "yarn_command": [str(self.command)],
        }

    def start(self, main=install.RESOURCE_MANAGER, *arguments):
        java = [*install.java_command(VERSION, self.folder), *SMALL_JVM, f"-Djava.io.tmpdir={self.folder}"]
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [*java, main, *arguments],
                env={**os.environ, "JAVA_HOME": str(install.java_home(VERSION))},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        (self.folder / "pid").write_text(str(process.pid))

    def wait(self):
        def answers():
            assert self.pid(), (self.folder / "log").read_text()
            with suppress(OSError, AssertionError, http.client.HTTPException):
                # Even one without failover starts as a standby.
                return self.is_active() or b"ha.enabled" in (self.folder / "yarn-site.xml").read_bytes()

        eventually(answers, 180)

    def stop(self):
        if pid := self.pid():
            os.kill(pid, signal.SIGKILL)
            eventually(lambda: not self.pid())

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def pid(self):
        """Only while that process is still this ResourceManager."""
        with suppress(OSError):
            pid = int((self.folder / "pid").read_text())
            # Its output identifies it, because the command line is empty for a moment while a process starts.
            if Path(f"/proc/{pid}/fd/1").samefile(self.folder / "log"):
                return pid
        return None

    def rmadmin(self, *arguments):
        environment = {**os.environ, "HADOOP_CONF_DIR": str(self.folder)}
        done = subprocess.run(
            [self.command, "rmadmin", *arguments], env=environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def ask(self, resource, method="GET", body=None, user="alice"):
        with closing(http.client.HTTPConnection((self.folder / "web").read_text(), timeout=30)) as connection:
            headers = {"Accept": "application/json", "Content-Type": "application/json"}
            connection.request(
                method, f"/ws/v1/cluster/{resource}?user.name={user}", body and json.dumps(body), headers
            )
            response = connection.getresponse()
            text = response.read()
        assert response.status < 300, f"HTTP {response.status}: {text}"
        return json.loads(text) if text.startswith(b"{") else {}

    def is_active(self):
        return self.ask("info")["clusterInfo"]["haState"] == "ACTIVE"

    def queues(self):
        """By path below root: the capacity and the state."""
        found, parents = {}, [("", self.ask("scheduler")["scheduler"]["schedulerInfo"])]
        for prefix, parent in parents:
            for queue in (parent.get("queues") or {}).get("queue", []):
                found[prefix + queue["queueName"]] = round(queue["capacity"], 2), queue["state"]
                parents.append((f"{prefix}{queue['queueName']}.", queue))
        return found

    def settings(self, path):
        """All that it reports of one queue, by its path below root."""
        queue = self.ask("scheduler")["scheduler"]["schedulerInfo"]
        for name in path.split("."):
            queue = next(child for child in queue["queues"]["queue"] if child["queueName"] == name)
        return queue

    def restart(self):
        self.stop()
        self.start()
        self.wait()

    def stored(self):
        """What its mutable store holds, without the scheduler's prefix."""
        rows = self.ask("scheduler-conf", user=ADMIN)
        rows = rows.get("configuration", rows)["property"]
        return {row["name"].removeprefix("yarn.scheduler.capacity."): row["value"] for row in rows}

    def update_store(self, settings):
        """As an administrator would by hand."""
        entries = [{"key": f"yarn.scheduler.capacity.{key}", "value": value} for key, value in settings.items()]
        self.ask("scheduler-conf", "PUT", {"global-updates": [{"entry": entries}]}, ADMIN)

    def submit(self, queue, user="alice", memory=1024, needs_container=True):
        application = self.ask("apps/new-application", "POST", user=user)["application-id"]
        body = {
            "application-id": application,
            "queue": queue,
            "unmanaged-AM": not needs_container,
            "am-container-spec": {"commands": {"command": "sleep 600"}},
            "resource": {"memory": memory, "vCores": 1},
        }
        self.ask("apps", "POST", body, user)
        eventually(lambda: self.state_of(application, user) in ("ACCEPTED", "FAILED"))
        assert self.state_of(application, user) == "ACCEPTED", self.diagnostics(application, user)
        return application

    def diagnostics(self, application, user):
        return self.ask(f"apps/{application}", user=user)["app"]["diagnostics"]

    def state_of(self, application, user="alice"):
        return self.ask(f"apps/{application}", user=user)["app"]["state"]

    def queue_of(self, application):
        """By its full path. Before 3.4, Hadoop gives the name that the application came with."""
        name = self.ask(f"apps/{application}", user=ADMIN)["app"]["queue"]
        (path,) = (path for path in self.queues() if f".root.{path}".endswith(f".{name}"))
        return f"root.{path}"

    def kill_applications(self):
        for application in (self.ask("apps")["apps"] or {}).get("app", []):
            eventually(lambda name=application["id"]: self.kill(name))

    def kill(self, application, user="alice"):
        """Whether it has ended by now."""
        return self.ask(f"apps/{application}/state", "PUT", {"state": "KILLED"}, user)["state"] in ("KILLED", "FAILED")


def free_addresses(keys):
    with ExitStack() as held:
        sockets = {key: held.enter_context(socket.create_server(("127.0.0.1", 0))) for key in keys}
        return {key: f"127.0.0.1:{server.getsockname()[1]}" for key, server in sockets.items()}


def store_settings(kind, folder="store"):
    """A relative folder is in the ResourceManager's own."""
    names = {"store.class": kind, "leveldb-store.path": folder, "fs.path": folder}
    return {f"yarn.scheduler.configuration.{name}": str(value) for name, value in names.items()}


def single(name, site, bind_host=""):
    """A ResourceManager without failover, configured but not started. With a bind-host, only that names the host."""
    manager = Manager(name)
    addresses = free_addresses(_RM + address for address in _ADDRESSES)
    web_address = addresses[f"{_RM}webapp.address"].replace("127.0.0.1", bind_host or "127.0.0.1")
    if bind_host:
        addresses = {key: address.replace("127.0.0.1", "0.0.0.0") for key, address in addresses.items()}
        addresses[f"{_RM}bind-host"] = bind_host
    manager.configure({**addresses, **site}, web_address)
    return manager


def pair(names, site):
    """Two ResourceManagers with failover, of which the first is active."""
    addresses = free_addresses(f"{_RM}{address}.{name}" for address in _ADDRESSES for name in names)
    # Failover by hand needs no ZooKeeper.
    failover = {"ha.enabled": "true", "ha.automatic-failover.enabled": "false", "ha.rm-ids": ",".join(names)}
    both = [Manager(name) for name in names]
    for manager in both:
        own = {_RM + key: value for key, value in {**failover, "cluster-id": "lab", "ha.id": manager.name}.items()}
        manager.configure({**addresses, **own, **site}, addresses[f"{_RM}webapp.address.{manager.name}"])
        manager.start()
        # They would both fill an empty store.
        if site:
            manager.wait()
    for manager in both:
        manager.wait()
    both[0].rmadmin("-transitionToActive", both[0].name)
    return both


def start():
    stop()
    hosts = {manager.name: manager.variables() for manager in pair(PAIR, {})}
    CONNECTIONS.write_text(json.dumps({"all": {"hosts": hosts}}))


def stop():
    for pid_file in HOME.glob("*/pid"):
        Manager(pid_file.parent.name).stop()
    shutil.rmtree(HOME, ignore_errors=True)


if __name__ == "__main__":
    {"start": start, "stop": stop}[sys.argv[1]]()
