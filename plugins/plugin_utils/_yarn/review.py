"""diff: the steps from an earlier rendering's queues to this inventory's, in the words of a live plan."""

from __future__ import annotations

from ...module_utils._yarn.hadoop.names import FILE
from ...module_utils._yarn.reading.xmlfile import read_xml
from .effects import effects
from .hidden import add_earlier
from .live.orders import becomes_parent
from .live.plan import changed_properties
from .model import Model, verdict_on


def review_lines(model: Model, old_text: str, new_text: str) -> list[str]:
    """Both texts are without passwords."""
    before, after = (read_xml(text, FILE, model.hadoop).properties for text in (old_text, new_text))
    add_earlier(model.secrets, before)
    verdicts = [verdict_on(model._replace(properties=properties)) for properties in (before, after)]
    old, new = (verdict.queues for verdict in verdicts)
    return [
        *(f"add {path}" for path in new if path not in old),
        *(f"stop, drain and remove {path}" for path in old if path not in new),
        *(f"stop and drain {path}, to make it a parent" for path in old if becomes_parent(path, old, new)),
        *effects(verdicts[0].loaded, verdicts[1].loaded, model.secrets),
        *changed_properties(before, after, model.secrets),
    ]
