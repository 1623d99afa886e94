"""One ResourceManager as it was read from its host."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ....module_utils._findings import Finding, Place
from ....module_utils._yarn.codes import first_error
from ....module_utils._yarn.hadoop.versions import Hadoop
from ....module_utils._yarn.host.applications import Application
from ....module_utils._yarn.host.manager import ACTIVE, DOWN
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
        # What a mutable store holds. Only an active ResourceManager tells, and the others have yarn-site.xml's word.
        self.stored = survey["stored"]
        self.store = survey["store"]
        if self.part == ACTIVE:
            self.store = "" if self.stored is None else self.store or "mutable"
        self.properties = self.in_file = self._properties(survey["properties"])
        if self.stored is not None:
            self.properties = {
                key: Property(value, Place(f"{host}:(store)")) for key, value in sorted(self.stored.items())
            }
        self.peers = survey["peers"]
        self.site = self._properties(survey["site"])
        # The queues that it runs. Only an active ResourceManager reports them.
        self.live = from_records(survey["queues"])
        self.size = survey["size"]
        self.labels = survey["labels"]
        self.applications = [Application(*row) for row in survey["applications"]]
        self.user = survey["user"]
        self.salt = survey["salt"]
        self.other_file = "" if self.store else survey["other_file"]
        self.is_interrupted = survey["interrupted"]
        self._refusal = Finding(*survey["refusal"]) if survey["refusal"] and self.stored is None else None

    @property
    def queues(self) -> Described:
        """What its file or its store describes."""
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
