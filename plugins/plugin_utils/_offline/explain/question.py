"""Reads what explain is asked about a user, from the variables that end in submitter, groups and job."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ....module_utils._findings import likely_name
from ....module_utils._yarn.running.access import User
from ..._ansible.command_line import with_its_spaces
from ..._slurm.access.request import Request, parse_options

_NEAR = 0.85
_ONE_USER = re.compile(r"[^,|*]+")


class BadQuestion(ValueError):
    """Its text says what is wrong, and how to ask."""


class Submitter(NamedTuple):
    """A user of Slurm. No groups are groups that are not known."""

    name: str
    groups: tuple[str, ...] = ()
    # sbatch's options as they were given, and the job that they ask for.
    options: str = ""
    job: Request | None = None


class Question(NamedTuple):
    of_slurm: Submitter | None
    of_yarn: User | None


def read_question(values: Mapping[str, object], typed: Sequence[str], extra_vars: Collection[str]) -> Question:
    """`values` has every variable of a question. `typed` has the text of each -e, and `extra_vars` their names."""
    for name in extra_vars:
        if name not in values and (likely := likely_name(name, values, _NEAR)):
            raise BadQuestion(f"explain does not read {name}. Did you mean {likely}?")
    texts = {name: with_its_spaces(typed, name, _text(name, value)).strip() for name, value in values.items()}
    for name, text in texts.items():
        user = "_".join(name.split("_")[:2])
        if text and not texts[user]:
            raise BadQuestion(f"{name} needs a user. Name one in {user}.")
    of_yarn = User(texts["yarn_submitter"], _names(texts["yarn_submitter_groups"]))
    return Question(_submitter(texts) if texts["slurm_submitter"] else None, of_yarn if of_yarn.name else None)


def _text(name: str, value: object) -> str:
    """A list of options is read as a shell would read its items on one line."""
    if isinstance(value, Mapping):
        raise BadQuestion(f"{name} is a map. Give it a text or a list.")
    if isinstance(value, list):
        return (" " if name.endswith("_job") else ",").join(map(str, value))
    return "" if value is None else str(value)


def _names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def _submitter(texts: Mapping[str, str]) -> Submitter:
    name, options = texts["slurm_submitter"], texts["slurm_submitter_job"]
    if not _ONE_USER.fullmatch(name) or name.split() != [name]:
        raise BadQuestion(f"slurm_submitter is {name!r}. Name one user, and give a job in slurm_submitter_job.")
    try:
        job = parse_options(re.sub(r"^sbatch(\s|$)", "", options)) if options else None
    except ValueError as failure:
        raise BadQuestion(f"slurm_submitter_job is {options!r}. {failure}") from None
    return Submitter(name, _names(texts["slurm_submitter_groups"]), options, job)
