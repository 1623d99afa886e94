"""Each entry file of the roles starts with its stages. They are generated from the runs in tests/operations.py."""

import inspect
import re
import textwrap
from collections import defaultdict
from graphlib import TopologicalSorter
from itertools import pairwise
from pathlib import Path
from string import ascii_uppercase

import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.engine.stages import Call, Procedure
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations.dispatch import OPERATIONS

from tests.generated import assert_current
from tests.operations import CASES, runner
from tests.playbooks import ROOT

ENTRY_FILES = {"converge": "slurm/tasks/main", "rotate": "slurm/tasks/rotate_keys", "munge": "munge/tasks/main"}
OTHER_SOURCES = {"converge": ("change.py", "rollback.py")}
KINDS = {
    "ctl": "the controller",
    "standby": "backup controllers",
    "db": "the database host",
    "login": "login and REST hosts",
    "n": "compute nodes",
    "root": "images",
}
LATER_BATCH = re.compile(r"([Bb]atch|Round) [2-9]")


class Story:
    """Lists of stages from several runs, joined into one list that has the order of each."""

    def __init__(self):
        self.order = TopologicalSorter()
        self.hosts, self.steps, self.outcomes = defaultdict(set), defaultdict(list), defaultdict(dict)

    def add(self, stages, rollbacks=None):
        named = {name_of(stage): stage for stage in stages if not LATER_BATCH.search(stage.name)}
        for name, stage in named.items():
            self.order.add(name)
            for host, request in stage.requests.items():
                self.hosts[name].add("the control machine" if stage.call == Call.PACK else KINDS[host.rstrip("123")])
                join(self.steps[name], [step["do"] for step in request.get("steps", ())])
                if rollbacks is not None:
                    self.outcomes[name][stage.rollback.outcome] = None
                    rollbacks[stage.rollback.outcome].add(stage.rollback.stages)
        for first, second in pairwise(named):
            self.order.add(second, first)

    def lines(self, letters):
        for name in filter(self.hosts.get, self.order.static_order()):
            kinds = [kind for kind in (*KINDS.values(), "the control machine") if kind in self.hosts[name]]
            details = [f"On {'any host' if len(kinds) > 3 else ', '.join(kinds)}"]
            details[0] += f": {', '.join(self.steps[name])}." if self.steps[name] else "."
            if outcomes := [letters.setdefault(each, ascii_uppercase[len(letters)]) for each in self.outcomes[name]]:
                details.append(f"If it fails: {' or '.join(sorted(outcomes))}.")
            yield f"- {name}"
            yield from wrapped(" ".join(details), "    ")


def name_of(stage):
    return re.sub(r"^Round 1, \w+:", "In each round:", stage.name).replace("batch 1", "each batch")


def join(known, steps):
    """Puts each new step after the one that it follows."""
    position = 0
    for step in steps:
        if step not in known:
            known.insert(position, step)
        position = max(position, known.index(step) + 1)


def wrapped(text, indent=""):
    return textwrap.wrap(text, 118, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)


def header(operation, folder, all_stages):
    before_packages, stages, rollbacks, letters = Story(), Story(), defaultdict(Story), {}
    for number, case in enumerate(CASES):
        if case.operation == operation and case.is_in_header and not case.check_mode:
            run = runner(case, folder / str(number))()
            for planned in run.planned:
                for procedure in planned.procedures:
                    own = [*all_stages[id(procedure.stages)], *(run.in_rounds if procedure.rounds else ())]
                    (before_packages if planned.plans_again else stages).add(own, rollbacks)
    source = Path(inspect.getfile(OPERATIONS[operation].plan)).resolve().relative_to(ROOT)
    sources = ", ".join([str(source), *OTHER_SOURCES.get(operation, ())])
    lines = ["`make generate` writes this list of the stages. They are built in", f"{sources}.", ""]
    lines.append("The run reads every host, and reads some again where the plan needs more. It then prints")
    if not stages.hosts:
        return [*lines[:-1], f"{lines[-1]} its report.", "It changes nothing."]
    lines[-1] += " the plan."
    lines += ["A stage or a step that has nothing to do is left out.", ""]
    if before_packages.hosts:
        lines += [*before_packages.lines(letters), "", "After those the run plans a second time.", ""]
    lines += stages.lines(letters)
    lines += ["", "A failure on a server fails its stage. Other hosts may fail as far as the operation tolerates."]
    for outcome, letter in letters.items():
        lines += ["", *wrapped(f"{letter}. The summary says: {outcome}"), *rollbacks[outcome].lines(letters)]
    return lines


@pytest.mark.parametrize("operation", OPERATIONS)
def test_an_entry_files_list_of_stages_is_current(operation, tmp_path, monkeypatch):
    # A procedure drops the stages that have no host, but they too show the order.
    all_stages, kept, prepare = {}, [], Procedure.__post_init__

    def remember(procedure):
        given = procedure.stages
        prepare(procedure)
        all_stages[id(procedure.stages)] = all_stages.get(id(given), given)
        kept.append(procedure)

    monkeypatch.setattr(Procedure, "__post_init__", remember)
    name = f"roles/{ENTRY_FILES.get(operation, f'slurm/tasks/{operation}')}.yml"
    comment = "".join(f"# {line}".rstrip() + "\n" for line in header(operation, tmp_path, all_stages))
    tasks = re.search(r"(?ms)^- name.*", (ROOT / name).read_text())[0]
    assert_current(name, f"---\n{comment}\n{tasks}")
