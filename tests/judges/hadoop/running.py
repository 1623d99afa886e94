"""A warm JVM that starts a real ResourceManager on one cluster after another, and submits applications to it."""

from __future__ import annotations

from .case import Case, write, xml
from .hadoop import QUICK_START, Answer, Jvm
from .running_trees import USERS, Cluster

# More applications than most of the generated queues run at once.
CROWD = 12


class DeadlockError(RuntimeError):
    """Holds the names of Hadoop's threads that wait for each other."""


class ResourceManager(Jvm):
    def __init__(self, version: str) -> None:
        groups = ";".join(f"{user}={','.join(own)}" for user, own in USERS.items())
        core = xml({"hadoop.user.group.static.mapping.overrides": groups})
        options = [*QUICK_START, f"-Dasync-by-default={version == '3.5'}"]
        super().__init__(version, "Running", "", {"core-site.xml": core}, options)

    def ask(self, cluster: Cluster) -> Answer:
        """A `refusal` to start, or what happened up to the `death` of the ResourceManager or one of its threads."""
        answer = self.do("start", files=cluster.files)
        steps = [
            *(("nodes", "node", *size, label) for label, size in cluster.nodes.items()),
            ("queues", "describe"),
            ("crowd", "crowd", *cluster.crowd, CROWD),
            *(("submissions", "submit", *submission) for submission in cluster.submissions),
        ]
        for topic, *words in steps:
            if "refusal" in answer or "death" in answer:
                break
            reply = self.do(*words)
            if "death" in reply:
                answer.update(death=reply["death"], during=words)
            elif topic == "submissions":
                answer.setdefault(topic, []).append(reply)
            elif reply:
                answer[topic] = reply
        return answer

    def do(self, *words: object, files: Case | None = None) -> Answer:
        """One command of Running.java, after the files have been written."""
        if files:
            write(files, self._folder)
        return self._send("\t".join(map(str, words)))

    def _read(self) -> Answer:
        reply = super()._read()
        if "deadlock" in reply:
            self._jvm.kill()
            raise DeadlockError(reply["deadlock"])
        return reply
