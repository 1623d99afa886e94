"""One ResourceManager as its survey found it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ....module_utils._findings import Place
from ....module_utils._yarn.hadoop.versions import Hadoop
from ....module_utils._yarn.host.queues import Queues
from ....module_utils._yarn.judge import judge
from ....module_utils._yarn.reading.xmlfile import Properties, Property


class Observed:
    def __init__(self, host: str, survey: Mapping[str, Any]) -> None:
        self.host = host
        self.part: str = survey["part"]
        self.hadoop = Hadoop(survey["version"])
        self.place = Place(f"{host}:{survey['path']}")
        self.digest: str = survey["digest"]
        self.text: str = survey["text"]
        self.properties = self._properties(survey["properties"])
        self.site = self._properties(survey["site"])
        # What it runs, which only an active one tells.
        self.live: Queues = survey["queues"]
        self.is_interrupted: bool = survey["interrupted"]

    @cached_property
    def queues(self) -> Queues:
        """What its file describes."""
        return judge(self.properties, self.hadoop, site=self.site).queues if self.properties else {}

    def _properties(self, rows: Mapping[str, list[Any]]) -> Properties:
        return {
            key: Property(value, Place(f"{self.host}:{file}", line), final)
            for key, (value, file, line, final) in rows.items()
        }
