"""Hadoop itself builds the same queues from a file and from what adopt and render make of it."""

import managers

from tests.judges.hadoop.case import SCHEDULER, write
from tests.judges.hadoop.generate import generate, names
from tests.judges.hadoop.hadoop import ask_all
from tests.unit.yarn_role.support import adopt_and_render


def test_hadoop_sees_no_difference(tmp_path):
    version = managers.VERSION
    cases = {name.replace("/", "-"): generate(version, name) for name in names(starts=400, refreshes=0, copies=1)}
    answers = {name: answer["start"] for name, answer in ask_all(version, cases) if "refusal" not in answer["start"]}
    for name in answers:
        (tmp_path / name).mkdir()
        write(cases[name], tmp_path / name)
    rendered = adopt_and_render({name: (version, tmp_path / name / SCHEDULER) for name in answers}, tmp_path)
    assert len(answers) > 130
    assert sorted(rendered) == sorted(answers)
    again = {name: {**cases[name], SCHEDULER: path.read_bytes()} for name, path in rendered.items()}
    assert {name: answer["start"] for name, answer in ask_all(version, again)} == answers
    print(f"Hadoop {version}: {len(answers)} valid files give the same queues")
