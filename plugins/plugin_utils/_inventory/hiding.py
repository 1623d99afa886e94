"""Remembers each secret as it is read, and takes it out of every text that is about to be shown or stored.

A secret is hidden in two ways. Its own words go wherever they stand, and so whatever splits or quotes it is covered.
But `1` or `batch` may mean anything, so a common word goes only where it is the value of the secret's setting. There
any value goes, which covers another spelling and the earlier value.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path

from ...module_utils._findings import Finding, Place
from ...module_utils._secrets import HIDDEN, is_named_like_password
from ...module_utils._slurm.accounts.settings import other_names
from ...module_utils._slurm.conf import options
from ...module_utils._slurm.conf.meaning import canonical
from ...module_utils._slurm.conf.redaction import without_passwords
from ...module_utils._slurm.hostlist import HostlistError, expand
from .._layers.rules import split_key
from .._layers.value import Value

# The letter of an escape such as \n is no part of the word that follows it.
_WORD = re.compile(r"(?:(?<!\\)|(?![nrt]))[^\W_]+")
_PIECE = re.compile(r"""[^\s,;:=@()\[\]{}"']+""")
_NAME = re.compile(r"[\w@+-]+(?:\.[\w@+-]+)*")
_IDENTIFIER = re.compile(r"\w+")
_ITEM = re.compile(r"[^\s,]+")
_SMALL_NUMBER = re.compile(r"[\d.]{1,4}(?<!\d{4})")
# A part of a word or a number that is shorter says nothing.
_SHORTEST_PART = 4
# What follows a word that a message has cut short.
_CUTS = ("...", "\N{HORIZONTAL ELLIPSIS}", "`")

_VALUE = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\S+?)(?=(?:`\)?)?[,;.:]?(?:\s|$))"""
# After a setting's name: as a file or a command has it, and as a plan has it.
_GIVEN = re.compile(rf"[+-]?=(?P<new>{_VALUE})")
_CHANGED = re.compile(rf":? (?P<old>{_VALUE}) -> (?P<new>{_VALUE})")
# A plan has the change of a partition's Nodes as the nodes that come and go.
_MOVED = re.compile(r"(?<= gains | loses )\S*[^\s,]")
_CLAUSE = re.compile(r".*?(?=;|\. |$)")
_LEAD = re.compile(r"\s*\w+Name=(\S+)")
_QUOTED = re.compile(r"(?<=\s').+?(?='[.,:;)]?(?:\s|$))")
_LITERAL = re.compile(r'""".*?"""|#[^\n]*|"((?:[^"\\\n]|\\.)*)"', re.DOTALL)

# Our own keys, and the settings that they become.
_BECOMES = {"groups": "nodes", "slurm_cluster": "clustername"}
# In the other variables, the first key names the partition, account or switch that a setting belongs to.
_WITHOUT_OWNERS = ("slurm_nodes", "slurm_os_map")


# The texts to hide. They are found by their first word, and then by their length and where that word starts.
_Index = dict[str, dict[tuple[int, int], set[str]]]


class Secrets:
    """Those of one run. Names and values are kept in lower case, because Slurm changes the case of many."""

    def __init__(self) -> None:
        # By a setting's name and its owner, the spellings of its values. An empty owner stands for any.
        self._settings: dict[str, dict[str, set[str]]] = {}
        self._vaulted: set[tuple[str, str]] = set()
        self._at: dict[Place, set[tuple[str, str]]] = defaultdict(set)
        self._texts: set[str] = set()
        self._files: dict[str, str] = {}
        # What the inventory has in plain text. Most runs have no secret, and never look at it.
        self._unread: list[tuple[str, Value]] = []
        self._plain: dict[str, set[str]] = defaultdict(set)
        self._public: set[str] = set()
        self._index: _Index | None = None

    def __getstate__(self) -> dict[str, object]:
        if self._texts or self._settings:
            self._indexed()
        return {**vars(self), "_unread": []}

    def add_variable(self, variable: str, value: Value, has_secret: bool) -> None:
        """Takes every layer that is read, because a word that any of them has in plain text is no secret."""
        self._unread.append((variable, value))
        self._index = None
        if has_secret:
            for name, owner, leaf in _settings_in(variable, value):
                if leaf.secret and leaf.data is not None:
                    self.add(name, leaf.typed or str(leaf.data), owner, leaf.place)
                    self.add(name, str(leaf.data), owner, leaf.place)

    def add(self, name: str, text: str, owner: str = "", place: Place | None = None) -> None:
        """A setting that is a secret now."""
        for each in _names_of(name):
            self._vaulted.add((each, owner))
            self._add_value(each, owner, text)
        if place:
            self._at[place].update((name.lower(), each) for each in _spellings(name.lower(), text))

    def add_text(self, text: str) -> None:
        self._texts.add(text.strip().lower())
        self._index = None

    def add_file(self, name: str, content: bytes) -> None:
        """A daemon may quote any word of a script."""
        self._files[name] = "" if b"\0" in content else content.decode(errors="replace").lower()
        self.add_text(self._files[name])

    def add_earlier(self, names: Iterable[list[str]], files: Iterable[str] = ()) -> None:
        """`names` were recorded with Slurm's earlier `files`. What these have for a secret setting is a secret too."""
        for name, owner in names:
            self._settings.setdefault(name, {}).setdefault(owner, set())
        lines = [line for text in files for line in text.splitlines()] if self._settings else []
        for line in lines:
            for key in _NAME.finditer(line):
                name, given = key[0].lower(), _GIVEN.match(line, key.end())
                if given and (owners := self._owners(name, line)) and self._is_secret(name, given["new"], line, owners):
                    self._add_value(name, owners[0], given["new"].strip('"'))

    def add_earlier_value(self, name: str, text: str) -> None:
        self._add_value(name.lower(), "", text)

    def names(self) -> list[list[str]]:
        """Of the settings that are a secret now, each with its owner. A later run hands them to add_earlier."""
        return [[name, owner] for name, owner in sorted(self._vaulted) if not is_named_like_password(name)]

    def has(self, name: str, owner: str = "") -> bool:
        return not self._settings.get(name.lower(), {}).keys().isdisjoint(("", owner.lower()))

    def has_file(self, name: str) -> bool:
        return name in self._files

    def hide(self, text: str) -> str:
        """Hiding twice changes nothing more."""
        if self._texts or self._settings:
            text = self._without_words("\n".join(map(self._without_quotes, text.split("\n"))))
            text = "\n".join(map(self._without_values, text.split("\n")))
        return without_passwords(text)

    def hide_values_of(self, names: Iterable[str], text: str) -> str:
        """For text that is made from these settings, and in which even a common word of theirs is hidden."""
        values = {each for name in names for each in self._settings.get(name.lower(), {}).get("", ())}
        return _without(values, self.hide(text))

    def hidden_findings(self, findings: Iterable[Finding]) -> list[Finding]:
        return [each._replace(message=self._hidden_message(each)) for each in dict.fromkeys(findings)]

    def _hidden_message(self, finding: Finding) -> str:
        """A finding at the line of a secret is about that secret. A small number in it may still be any other."""
        here, said = self._at.get(Place(finding.file, finding.line), ()), finding.message.lower()
        values = (text for name, text in here if name in said or not _SMALL_NUMBER.fullmatch(text))
        return _without(values, self.hide(finding.message))

    def _add_value(self, name: str, owner: str, text: str) -> None:
        spellings = _spellings(name, text)
        self._settings.setdefault(name, {}).setdefault(owner, set()).update(spellings)
        self._texts.update(spellings)
        self._index = None

    def _read_plain(self) -> None:
        for variable, value in self._unread:
            self._public.update(part for key in _keys_in(value) for part in _parts(key.lower()))
            for name, __, leaf in _settings_in(variable, value):
                if not leaf.secret and not is_named_like_password(name):
                    text = (leaf.typed or str(leaf.data)).lower()
                    if text not in self._plain[name.lower()]:
                        self._plain[name.lower()].update(spelt := _as_slurm_reads(name, text))
                        self._public.update(*map(_parts, spelt))
        self._unread = []

    def _indexed(self) -> _Index:
        if self._index is None:
            self._read_plain()
            parts = {part for text in self._texts for part in _parts(text)} - self._public - _own_words()
            parts.difference_update(*map(self._public_hostlist, self._texts))
            self._index = defaultdict(dict)
            for part in sorted(parts, key=len, reverse=True):
                if len(part) > 1 and not _SMALL_NUMBER.fullmatch(part) and (first := _WORD.search(part)):
                    self._index[first[0]].setdefault((len(part), first.start()), set()).add(part)
        return self._index

    def _public_hostlist(self, text: str) -> set[str]:
        """Its parts, if the inventory names all its hosts in plain text. Any message may fold those in the same way."""
        hosts = _hosts_in(text)
        is_public = hosts and self._public.issuperset(hosts)
        return {part for item in (text, *_ITEM.findall(text)) for part in _parts(item)} if is_public else set()

    def _without_words(self, text: str) -> str:
        index, kept, done = self._indexed(), [], 0
        for word in _WORD.finditer(text):
            if word.start() >= done and (span := _span_at(word, index)):
                kept += [text[done : span[0]], HIDDEN]
                done = span[1]
        return "".join([*kept, text[done:]])

    def _without_quotes(self, line: str) -> str:
        """A daemon names the file, and then quotes a part of it that may be of any length."""
        contents = [content for name, content in self._files.items() if name in line]
        if not contents:
            return line
        return _QUOTED.sub(
            lambda quote: HIDDEN if any(quote[0].lower() in each for each in contents) else quote[0], line
        )

    def _without_values(self, line: str) -> str:
        if line.lstrip().startswith("partition ") and self._owners("nodes", line.partition(":")[0]):
            line = _MOVED.sub(HIDDEN, line)
        # From the end, so that a replacement moves no name that is still to come.
        for key in reversed(list(_NAME.finditer(line))):
            if owners := self._owners(key[0].lower(), line):
                line = line[: key.end()] + self._after_name(key[0].lower(), owners, line, key.end())
        return line

    def _after_name(self, name: str, owners: list[str], line: str, start: int) -> str:
        known = [self._settings[name][owner] for owner in owners]
        found = _GIVEN.match(line, start) or _CHANGED.match(line, start)
        if not found:
            return _CLAUSE.sub(lambda clause: _without(chain(*known), clause[0]), line[start:], count=1)
        is_secret = self._is_secret(name, found["new"], line, owners)
        for side, text in reversed(found.groupdict().items()):
            if text != "unset" and (is_secret or any(text.strip("\"'").lower() in each for each in known)):
                line = line[: found.start(side)] + HIDDEN + line[found.end(side) :]
        return line[start:]

    def _owners(self, name: str, line: str) -> list[str]:
        """Those for whom the setting is a secret, and whom the line may be about."""
        if name not in self._settings:
            return []
        lead = _LEAD.match(line)
        named = [lead[1].lower()] if lead else [*_NAME.findall(line.lower()), *_WORD.findall(line.lower())]
        return [owner for owner in (*named, "") if owner in self._settings[name]]

    def _is_secret(self, name: str, value: str, line: str, owners: list[str]) -> bool:
        """Where the line may be about another node or partition, a value that is written in plain text stays."""
        self._read_plain()
        text = value.strip("\"'").lower()
        if (owners[0] and _LEAD.match(line)) or any(text in self._settings[name][owner] for owner in owners):
            return True
        return text not in self._plain.get(name, ())


def _settings_in(variable: str, value: Value, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str, Value]]:
    """Each scalar, with the name and the owner of its setting."""
    if value.is_map:
        for key, child in value.data.items():
            yield from _settings_in(variable, child, (*path, split_key(key)[0]))
    elif value.is_list:
        for item in value.data:
            yield from _settings_in(variable, item, path)
    else:
        owner = path[0].lower() if len(path) > 1 and variable not in _WITHOUT_OWNERS else ""
        yield path[-1] if path else variable, owner if owner != "default" and _NAME.fullmatch(owner) else "", value


def _keys_in(value: Value) -> Iterator[str]:
    if isinstance(value.data, Mapping):
        for key, child in value.data.items():
            yield key
            yield from _keys_in(child)


@cache
def _names_of(name: str) -> frozenset[str]:
    """As it was written, and as a file or a plan has it."""
    found = options.find_all(name)
    names = {name, _BECOMES.get(name.lower(), name), *other_names(name)}
    # A resource such as gres/gpu:a100 is found in a text by its last word.
    names.update(_NAME.findall(name)[-1:])
    return frozenset(map(str.lower, names.union(option.alias_of or option.name for option in found)))


def _as_slurm_reads(name: str, text: str) -> set[str]:
    return {text.lower(), *(canonical(section, name, text).lower() for section in options.SECTIONS)}


def _hosts_in(text: str) -> list[str]:
    try:
        return list(expand(text)) if "[" in text and "\n" not in text else []
    except HostlistError:
        return []


def _spellings(name: str, text: str) -> set[str]:
    """The value and its items, as they were written and as Slurm reads them."""
    found = {*_as_slurm_reads(name, text), *_hosts_in(text)}
    # A mapping has a user and a queue between colons.
    found.update(piece for piece in _PIECE.findall(text) if len(piece) > 1 and piece[0].isalpha())
    return {each.lower() for whole in found for each in (whole.strip(), *_ITEM.findall(whole)) if each}


def _parts(text: str) -> set[str]:
    """A hostlist has a name without its number."""
    whole = {*_WORD.findall(text), *_NAME.findall(text), *_IDENTIFIER.findall(text)}
    words = {each for word in whole for each in (word, word.rstrip("0123456789"))}
    return {text, *_PIECE.findall(text), *(word for word in words if len(word) >= _SHORTEST_PART)}


@cache
def _own_words() -> frozenset[str]:
    """Those in the collection's messages and tables. To hide one everywhere would garble them, and so give it away."""
    sources = (path.read_text(encoding="utf-8") for path in Path(__file__).parents[2].glob("*_utils/**/*.py"))
    text = " ".join(literal for source in sources for literal in _LITERAL.findall(source)).lower()
    return frozenset({*_WORD.findall(text), *_NAME.findall(text), *_IDENTIFIER.findall(text), *_PIECE.findall(text)})


def _span_at(word: re.Match[str], index: _Index) -> tuple[int, int] | None:
    text, lower = word.string, word[0].lower()
    for (length, lead), parts in index.get(lower, {}).items():
        start = word.start() - lead
        end = start + length
        if text[start:end].lower() in parts and not (text[end - 1 : end].isalnum() and text[end : end + 1].isalnum()):
            return start, end
    is_cut = len(lower) >= _SHORTEST_PART and text.startswith(_CUTS, word.end()) and lower not in _own_words()
    return word.span() if is_cut and any(first.startswith(lower) and first != lower for first in index) else None


def _without(values: Iterable[str], text: str) -> str:
    """Where they stand alone, and not in a path, a name or a longer number. `a` is more often the article."""
    present = sorted((each for each in values if each != "a" and each in text.lower()), key=len, reverse=True)
    alone = rf"(?<![\w./:-])(?<!\((?=hidden\)))(?:{'|'.join(map(re.escape, present))})(?![\w/-]|[.:]\w)"
    return re.sub(alone, HIDDEN, text, flags=re.IGNORECASE) if present else text
