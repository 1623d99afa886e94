"""What a job asks for, and how that is read from sbatch's options."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from ....module_utils._findings import did_you_mean
from ....module_utils._slurm.conf.values import INFINITE, split, to_count, to_seconds
from ....module_utils._slurm.hostlist import expand
from .verdict import ENDLESS

# Pairs such as ("gpu:a100", 2).
Counts = tuple[tuple[str, int], ...]


class Memory(NamedTuple):
    # 0 is all that the node has.
    mebibytes: int
    is_per_cpu: bool = False


class Request(NamedTuple):
    """With no arguments it is the plain job, which asks for nothing. A count of 0 is one that is not given."""

    partitions: tuple[str, ...] = ()
    account: str = ""
    qos: str = ""
    reservation: str = ""
    minutes: int | None = None
    min_nodes: int = 0
    max_nodes: int = 0
    tasks: int = 0
    tasks_per_node: int = 0
    cpus_per_task: int = 0
    # The fewest CPUs in all, and on each node. Slurm works the first out from the counts above.
    cpus: int = 0
    cpus_per_node: int = 0
    memory: Memory | None = None
    is_exclusive: bool = False
    gres_per_node: Counts = ()
    gres_per_job: Counts = ()
    cpus_per_gpu: int = 0
    memory_per_gpu: int = 0
    constraint: str = ""
    licenses: Counts = ()
    required_nodes: tuple[str, ...] = ()
    # What becomes of a --nodelist that names more nodes than the job asks for.
    eligible_nodes: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    # The number of an array's tasks, and the highest index among them.
    array_size: int = 0
    array_end: int = 0
    # The further components of a heterogeneous job.
    components: tuple[Request, ...] = ()


PLAIN_JOB = Request()


def counts(text: str) -> Counter[str]:
    """Reads a list such as gpu:a100:2,matlab, as nodes, licences and jobs have them."""
    found: Counter[str] = Counter()
    for item in split(re.sub(r"\([^)]*\)|:no_consume|\bgres[:/]", "", text)):
        *names, last = re.split("[:=*]", item)
        count = to_count(last) if names else None
        found[":".join(names if count is not None else [*names, last])] += 1 if count is None else count
    return found


def _mebibytes(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,18})(?:([KMGT])B?)?", text.upper())
    if not found:
        raise ValueError("a whole amount such as 1500M or 4G")
    return -(-(int(found[1]) << 10 * "KMGT".index(found[2] or "M")) // 1024)


def minutes(text: str) -> int:
    seconds = to_seconds(text)
    if seconds is None:
        raise ValueError("a time such as 90, 4:00:00 or 2-00:00:00")
    return ENDLESS if seconds == INFINITE else -(-seconds // 60)


def _number(text: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", text):
        raise ValueError("a whole number above 0")
    return int(text)


def _nodes(job: Request, text: str) -> Request:
    found = re.fullmatch(r"([1-9][0-9]{0,8})(?:-([0-9]{1,9}))?", text)
    if not found or int(found[1]) > int(found[2] or found[1]):
        raise ValueError("a number of nodes such as 2, or a range such as 2-4")
    return job._replace(min_nodes=int(found[1]), max_nodes=int(found[2] or found[1]))


def _array(job: Request, text: str) -> Request:
    items = [re.fullmatch(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", i) for i in split(text.partition("%")[0])]
    ranges = [range(int(m[1]), int(m[2] or m[1]) + 1, int(m[3] or 1)) if m else range(0) for m in items]
    if not ranges or not all(ranges):
        raise ValueError("indexes such as 1-100 or 1,3,5-7")
    return job._replace(array_size=sum(map(len, ranges)), array_end=max(each[-1] for each in ranges))


def _counted(text: str, name: str = "") -> Counts:
    """A name goes before each item, as gpu does before the a100:2 of --gpus."""
    if not re.fullmatch(r"[\w.@/+-]+([:=][\w.+-]+){0,2}(,[\w.@/+-]+([:=][\w.+-]+){0,2})*", text):
        raise ValueError("a list such as name:2,other")
    named = counts(",".join(f"{name}:{item}" if name else item for item in split(text)))
    return tuple((each, count) for each, count in named.items() if count and each != "none")


def _hosts(text: str) -> tuple[str, ...]:
    try:
        return tuple(dict.fromkeys(expand(text)))
    except ValueError:
        raise ValueError("a list of nodes such as n[1-4]") from None


def _one_qos(text: str) -> str:
    if "," in text:
        raise ValueError("one QOS. Ask about each by itself")
    return text.lower()


def _constraint(text: str) -> str:
    if not re.fullmatch(r"[\w.=+&|,*()\[\]-]+", text) or text.count("(") != text.count(")"):
        raise ValueError("features such as big&fast or intel|amd")
    return text


_OPTIONS: dict[str, Callable[[Request, str], Request]] = {
    "account": lambda job, text: job._replace(account=text.lower()),
    "array": _array,
    "constraint": lambda job, text: job._replace(constraint=_constraint(text)),
    "cpus-per-gpu": lambda job, text: job._replace(cpus_per_gpu=_number(text)),
    "cpus-per-task": lambda job, text: job._replace(cpus_per_task=_number(text)),
    "exclude": lambda job, text: job._replace(excluded=_hosts(text)),
    "gpus": lambda job, text: job._replace(gres_per_job=_counted(text, "gpu")),
    "gpus-per-node": lambda job, text: job._replace(gres_per_node=job.gres_per_node + _counted(text, "gpu")),
    "gres": lambda job, text: job._replace(gres_per_node=job.gres_per_node + _counted(text)),
    "licenses": lambda job, text: job._replace(licenses=_counted(text)),
    "mem": lambda job, text: job._replace(memory=Memory(_mebibytes(text))),
    "mem-per-cpu": lambda job, text: job._replace(memory=Memory(_mebibytes(text), _mebibytes(text) > 0)),
    "mem-per-gpu": lambda job, text: job._replace(memory_per_gpu=_mebibytes(text)),
    "mincpus": lambda job, text: job._replace(cpus_per_node=_number(text)),
    "nodelist": lambda job, text: job._replace(required_nodes=_hosts(text)),
    "nodes": _nodes,
    "ntasks": lambda job, text: job._replace(tasks=_number(text)),
    "ntasks-per-node": lambda job, text: job._replace(tasks_per_node=_number(text)),
    "partition": lambda job, text: job._replace(partitions=tuple(dict.fromkeys(split(text)))),
    "qos": lambda job, text: job._replace(qos=_one_qos(text)),
    "reservation": lambda job, text: job._replace(reservation=text),
    "time": lambda job, text: job._replace(minutes=minutes(text) or ENDLESS),
}
# These decide nothing about access. They are let through, so that a whole command line can be pasted.
_IDLE_OPTIONS = "begin chdir comment dependency error export input job-name mail-type mail-user output signal wrap"
_IDLE_SWITCHES = ("hold", "no-requeue", "parsable", "quiet", "requeue", "test-only", "verbose", "wait")
_SHORT_OPTIONS = (
    "A=account a=array b=begin C=constraint c=cpus-per-task D=chdir d=dependency e=error G=gpus H=hold i=input "
    "J=job-name L=licenses N=nodes n=ntasks o=output p=partition Q=quiet q=qos t=time v=verbose W=wait w=nodelist "
    "x=exclude"
)
_LETTERS = {pair[0]: pair[2:] for pair in _SHORT_OPTIONS.split()}
_EXCLUDING_EACH_OTHER = (("mem", "mem-per-cpu", "mem-per-gpu"), ("cpus-per-task", "cpus-per-gpu"))


def parse_options(text: str) -> Request:
    """The job that sbatch makes of these options. A ValueError says in whole sentences what is wrong with them."""
    try:
        words = shlex.split(text)
    except ValueError:
        raise ValueError("The job's options have a quote that is not closed.") from None
    components: list[list[str]] = [[]]
    for word in words:
        if word == ":":
            components.append([])
        else:
            components[-1].append(word)
    first, *others = map(_component, components)
    return first._replace(components=tuple(others))


def _component(words: list[str]) -> Request:
    job, given = PLAIN_JOB, set()
    while words:
        word = words.pop(0)
        name, value = _name_and_value(word)
        if name == "exclusive" and value in (None, "user", "mcs", "topo"):
            job = job._replace(is_exclusive=value is None)
        elif name in _OPTIONS or name in _IDLE_OPTIONS.split():
            if value is None and words:
                value = words.pop(0)
            if not value:
                raise ValueError(f"The option --{name} needs a value.")
            try:
                job = _OPTIONS[name](job, value) if name in _OPTIONS else job
            except ValueError as wanted:
                raise ValueError(f"The option --{name} is {value}. Write {wanted}.") from None
        elif name not in _IDLE_SWITCHES:
            known = [f"--{each}" for each in sorted((*_OPTIONS, "exclusive"))]
            hint = did_you_mean(f"--{name}", known) or f" These can: {', '.join(known)}."
            raise ValueError(f"{word} is not an option of sbatch that can be judged.{hint}")
        given.add(name)
    for names in _EXCLUDING_EACH_OTHER:
        if len(clashing := [f"--{name}" for name in names if name in given]) > 1:
            raise ValueError(f"sbatch does not take {' together with '.join(clashing)}. Leave one out.")
    return job


def _name_and_value(word: str) -> tuple[str, str | None]:
    if word.startswith("--"):
        name, equals, value = word[2:].partition("=")
        return name, value if equals else None
    if not word.startswith("-"):
        raise ValueError(f"{word} is not an option. Give only sbatch's options, such as --partition=gpu --time=60.")
    return _LETTERS.get(word[1:2], word), word[2:] or None
