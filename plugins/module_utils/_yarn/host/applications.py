"""The applications that a ResourceManager holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from .queues import Statuses

# An application that is not yet in one of these states is in no queue.
STATES = ("ACCEPTED", "RUNNING")
# What Hadoop shows in place of no label.
_NO_LABEL = ("", "<Not set>", "<DEFAULT_PARTITION>")


class Application(NamedTuple):
    id: str
    user: str
    state: str
    # As Hadoop has it, and will look it up after a restart. Before 3.4 that is mostly a short name.
    queue: str
    # The node labels that it runs on or asks for, with "" for none, and the largest container that it waits for, in MB.
    labels: Sequence[str] = ("",)
    waits_for: int = 0

    def path(self, live: Statuses) -> str:
        """Empty where several queues have its short name."""
        if self.queue in live:
            return self.queue
        namesakes = [path for path in live if path.endswith(f".{self.queue}")]
        return namesakes[0] if len(namesakes) == 1 else ""


def read_applications(listing: Element) -> list[Application]:
    return sorted(map(_application, listing.findall("app")))


def _application(app: Element) -> Application:
    requests = [each for each in app.findall("resourceRequests") if int(each.findtext("numContainers", "0")) > 0]
    named = [app.findtext("amNodeLabelExpression", ""), app.findtext("appNodeLabelExpression", "")]
    named = [label for label in named if label.strip() not in _NO_LABEL] or [""]
    named += [each.findtext("nodeLabelExpression", "") for each in requests]
    return Application(
        app.findtext("id", ""),
        app.findtext("user", ""),
        app.findtext("state", ""),
        app.findtext("queue", ""),
        sorted({label.strip() for label in named}),
        max((int(each.findtext("capability/memory", "0")) for each in requests), default=0),
    )
