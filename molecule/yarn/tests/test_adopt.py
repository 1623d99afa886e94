"""Hadoop itself builds the same queues from a file and from what adopt and render make of it."""

import managers
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.codes import RUNNING_ERRORS

from tests.judges.hadoop.agree import validate
from tests.judges.hadoop.case import SCHEDULER, SITE
from tests.judges.hadoop.generate import generate, names
from tests.judges.hadoop.hadoop import ask_all
from tests.unit.yarn_role.support import adopt_and_render


def queues_of(cases):
    """Of those that Hadoop accepts."""
    starts = ((name, answer["start"]) for name, answer in ask_all(managers.VERSION, cases))
    return {name: start["queues"] for name, start in starts if "refusal" not in start}


def test_hadoop_sees_no_difference(tmp_path):
    version = managers.VERSION
    cases = {name.replace("/", "-"): generate(version, name) for name in names(starts=400, refreshes=0, copies=1)}
    # A wrong value that a final one in yarn-site.xml hides from Hadoop is still refused by adopt.
    cases = {name: case for name, case in cases.items() if b"<final>" not in case.get(SITE, b"")}
    answers = queues_of(cases)
    for name in list(answers):
        (tmp_path / name).mkdir()
        # Hadoop loads some files on which it would exit later, and adopt refuses those.
        if any(found.code in RUNNING_ERRORS for found in validate(version, cases[name], tmp_path / name).findings):
            del answers[name]
    rendered = adopt_and_render({name: (version, tmp_path / name / SCHEDULER) for name in answers}, tmp_path)
    assert len(answers) > 130
    assert sorted(rendered) == sorted(answers)
    again = {name: {**cases[name], SCHEDULER: path.read_bytes()} for name, path in rendered.items()}
    assert queues_of(again) == answers
    print(f"Hadoop {version}: {len(answers)} valid files give the same queues")
