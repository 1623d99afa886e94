"""One ResourceManager as it was read from its host."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ....module_utils._findings import Finding, Place
from ....module_utils._yarn.codes import first_error
from ....module_utils._yarn.hadoop.versions import Hadoop
from ....module_utils._yarn.host.manager import DOWN
from ....module_utils._yarn.host.queues import from_records
from ....module_utils._yarn.host.survey import Survey
from ....module_utils._yarn.judge import Verdict, judge
from ....module_utils._yarn.reading.xmlfile import Properties, Property
from ....module_utils._yarn.running.submission import Loaded
from .creators import Described


class Observed:
    def __init__(self, host: str, survey: Survey) -> None:
        self.host = host
        self.part = survey["part"]
        self.hadoop = Hadoop(survey["version"])
        self.place = Place(f"{host}:{survey['path']}")
        self.digest = survey["digest"]
        self.text = survey["text"]
        self.properties = self._properties(survey["properties"])
        self.site = self._properties(survey["site"])
        # The queues that it runs. Only an active ResourceManager reports them.
        self.live = from_records(survey["queues"])
        self.size = survey["size"]
        self.other_file = survey["other_file"]
        self.is_interrupted = survey["interrupted"]
        self._refusal = Finding(*survey["refusal"]) if survey["refusal"] else None

    @property
    def queues(self) -> Described:
        """What its file describes."""
        return self._verdict.queues if self.properties else {}

    @property
    def loaded(self) -> Loaded | None:
        return self._verdict.loaded if self.properties else None

    @cached_property
    def damage(self) -> Finding | None:
        """Why its file does not tell which queues it has. One that is yet to start needs no file."""
        if self.queues.keys() - {"root"} or (self.part == DOWN and not self.digest):
            return None
        return self._refusal or first_error(self._verdict.findings)

    @cached_property
    def _verdict(self) -> Verdict:
        return judge(self.properties, self.hadoop, site=self.site)

    def _properties(self, rows: Mapping[str, list[Any]]) -> Properties:
        return {
            key: Property(value, Place(f"{self.host}:{file}", line), final)
            for key, (value, file, line, final) in rows.items()
        }
