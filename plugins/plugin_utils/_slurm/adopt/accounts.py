"""Turns the accounts of a sacctmgr dump, or of a running site, into variables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ....module_utils._findings import Finding, Place, error, has_errors, warning
from ....module_utils._slurm.accounts.account_commands import BAR_SETTINGS
from ....module_utils._slurm.accounts.review import Review, plain_request
from ....module_utils._slurm.accounts.roles import inherited_coordinators
from ....module_utils._slurm.accounts.settings import NAME, SETTINGS
from ....module_utils._slurm.accounts.wording import command_text
from ....module_utils._slurm.conf.codes import shown
from ....module_utils._slurm.conf.values import split
from ....module_utils._slurm.protocol.surveys import Accounts, AccountsRequest
from ....module_utils._slurm.software.versions import NEWEST, version_text
from ..._inventory.run import Run
from ..._inventory.yaml_writer import document
from ..desired.parts.account_values import QOS_SETTINGS
from .adoption import ALL_YML, Adoption
from .dump import Entry, left, read_dump, settings_in
from .trial import modelled
from .values import key_for

Settings = dict[str, Any]

_ROOT = "root"
_HOSTS = "# A dump names no host. Give this folder to a second -i, or add its variables to your own inventory.\n"
_TRIAL_HOSTS = "[slurm_controller]\nhead\n[slurm_database]\nhead\n[slurm_compute]\nhead\n"
# What every database has from its start.
_ROOT_USER = {"AdminLevel": "Administrator", "accounts": {_ROOT: {}}}
_NORMAL_QOS = {"Description": "Normal QOS default"}
_PRUNING = "slurm_prune_accounts: true would remove it"
_COMMANDS_SHOWN = 10
_NAMES_SHOWN = 5


@dataclass
class _User:
    first: Entry
    settings: Settings = field(default_factory=dict)
    # By account and partition, the limits of each association.
    by_account: dict[str, dict[str, Settings]] = field(default_factory=lambda: defaultdict(dict))
    coordinated: set[str] = field(default_factory=set)


class _Declarations:
    """What the lines say, taken in order: each Parent line holds for those after it."""

    def __init__(self, entries: Iterable[Entry], findings: list[Finding]) -> None:
        self._findings = findings
        self.qos: dict[str, Settings] = {}
        self.accounts: dict[str, Settings] = {}
        self._users: dict[str, _User] = {}
        self._cluster: Entry | None = None
        self._parent = _ROOT
        # The first line that names each QOS.
        self._named_qos: dict[str, Entry] = {}
        # Their names are kept, to know an account that was left out from one that never was.
        self._left_accounts: set[str] = set()
        for entry in entries:
            self._take(entry)
        self._declare_named_qos()
        self._declare_coordinators()
        self.users = {user.first.name: self._user(user) for user in self._users.values()}

    def _take(self, entry: Entry) -> None:
        name = entry.name.lower()
        if entry.kind == "parent":
            self._parent = name
            if name != _ROOT and name not in self.accounts and name not in self._left_accounts:
                self._fail(f"No line above defines the account {shown(name)}. Move its Account line up.", entry)
        elif entry.kind == "cluster":
            if self._cluster:
                self._fail("An inventory takes one cluster's accounts. Give each cluster a dump of its own.", entry)
            self._cluster = entry
            self.accounts[_ROOT] = self._settings(entry)
        elif cause := self._obstacle(entry):
            # The same user may be declared in another account.
            where = f" in {shown(self._parent)}" if entry.kind == "user" else ""
            what = f"The {entry.kind} {shown(entry.name)}{where}"
            self._findings.append(left(what, f"{cause}, and {_PRUNING}", entry))
            self._left_accounts.update([name] if entry.kind == "account" else [])
        elif entry.kind == "user":
            self._take_user(name, entry)
        elif name in (named := self.qos if entry.kind == "qos" else self.accounts):
            self._fail(f"The {entry.kind} {shown(name)} is defined twice. Remove one of the lines.", entry)
        else:
            parent = {"Parent": self._parent} if entry.kind == "account" and self._parent != _ROOT else {}
            named[name] = {**parent, **self._settings(entry)}

    def _obstacle(self, entry: Entry) -> str:
        if not NAME.fullmatch(entry.name):
            return "names in an inventory may have only letters, digits and ._@+-"
        return "its parent account was left out" if entry.kind != "qos" and self._parent in self._left_accounts else ""

    def _settings(self, entry: Entry) -> Settings:
        settings = settings_in(entry, self._findings)
        for value in (settings[key] for key in (*QOS_SETTINGS, "QOS+", "QOS-") if key in settings):
            for name in value if isinstance(value, list) else [str(value)]:
                self._named_qos.setdefault(name.lower(), entry)
        return settings

    def _take_user(self, name: str, entry: Entry) -> None:
        user = self._users.setdefault(name, _User(entry))
        limits = self._settings(entry)
        user.settings.update({key: limits.pop(key) for key in SETTINGS["user"] if key in limits})
        fields = {key.lower(): text for key, text in entry.settings.items()}
        user.coordinated.update(split(fields.get("coordinator", "").lower()))
        user.by_account[self._parent][fields.get("partition", "")] = limits

    def _user(self, user: _User) -> Settings:
        accounts = {name: _membership(each) for name, each in user.by_account.items()}
        settings = dict(user.settings)
        default = str(settings.get("DefaultAccount", "")).lower()
        if default and default not in accounts:
            cause = f"the user has no line under {shown(default)}, so {next(iter(accounts))} becomes the default"
            self._findings.append(left(f"DefaultAccount of {user.first.name}", cause, user.first))
        if default not in accounts or len(accounts) == 1:
            settings.pop("DefaultAccount", None)
        return {**settings, "accounts": _keyed(accounts)}

    def _declare_coordinators(self) -> None:
        """A dump lists the accounts under a coordinator's own too."""
        for user in self._users.values():
            for name in sorted(user.coordinated):
                if name not in self.accounts:
                    cause = "the dump lacks that account"
                    self._findings.append(left(f"The role of {user.first.name} in {shown(name)}", cause, user.first))
                elif name == _ROOT or self.accounts[name].get("Parent", _ROOT) not in user.coordinated:
                    self.accounts[name].setdefault("Coordinators", []).append(user.first.name)

    def _declare_named_qos(self) -> None:
        """Older releases dump no QOS, and an inventory may name only those that it declares."""
        has_definitions = bool(self.qos)
        missing = [name for name in self._named_qos if name not in self.qos and name != "normal"]
        self.qos.update({name: {} for name in missing})
        if missing or not has_definitions:
            bare = f"slurm_qos has only the names of {shown(', '.join(missing))}" if missing else "none is declared"
            message = (
                f"The dump lacks the definitions of QOS, so {bare}. Copy them from `sacctmgr show qos` before you "
                "set slurm_prune_accounts: true, which would clear their limits and remove every other QOS."
            )
            entry = self._named_qos[missing[0]] if missing else self._cluster
            self._findings.extend([warning("adopt-setting-left", message, entry.place)] if entry else [])

    def _fail(self, message: str, entry: Entry) -> None:
        self._findings.append(error("accounts-invalid", message, entry.place))


def _membership(limits: dict[str, Settings]) -> Settings:
    """A user's entry for one account, from the limits in each partition."""
    first, *others = limits.values()
    if any(other != first for other in others):
        return {"Partition": _keyed(limits)}
    partitions = list(limits)
    return first if partitions == [""] else {"Partition": partitions if others else partitions[0], **first}


class Declared(NamedTuple):
    variables: dict[str, Settings]
    # What the variables mean to site.yml.
    accounts: Accounts
    summary: str


def adopt(run: Run, path: str) -> Adoption:
    findings: list[Finding] = []
    entries = read_dump(path, findings)
    declared = None if has_errors(findings) else declare(run, entries, Place(path), findings)
    if not declared:
        return Adoption({}, findings)
    files = {"hosts": f"{_HOSTS}[slurm_controller]\n", ALL_YML: document(declared.variables)}
    return Adoption(files, findings, declared.summary)


def declare(run: Run, entries: Iterable[Entry], place: Place, findings: list[Finding]) -> Declared | None:
    """Returns None where it adds an error to the findings."""
    own: list[Finding] = []
    declared = _Declarations(entries, own)
    findings += sorted(own, key=lambda found: found.line or 0)
    if has_errors(own):
        return None
    variables = {
        "slurm_qos": _keyed(_without(declared.qos, "normal", _NORMAL_QOS)),
        "slurm_accounts": _keyed(_without(declared.accounts, _ROOT, {})),
        "slurm_users": _keyed(_without(declared.users, _ROOT, _ROOT_USER)),
    }
    # Whichever release the accounts come from, the newest has all their settings.
    trial = document({**variables, "slurm_version": version_text(NEWEST)})
    model, faults = modelled(run, {ALL_YML: trial, "hosts": _TRIAL_HOSTS}, {})
    findings += [error(fault.code, f"An inventory does not allow this. {fault.message}", place) for fault in faults]
    if faults or not model:
        return None
    qos, accounts, users = map(len, variables.values())
    return Declared(variables, model.accounts, f"It declares QOS ({qos}), accounts ({accounts}) and users ({users}).")


def _without(entries: dict[str, Settings], name: str, built_in: Settings) -> dict[str, Settings]:
    return {key: settings for key, settings in entries.items() if (key, settings) != (name, built_in)}


def _keyed(entries: dict[str, Settings]) -> dict[str, Settings]:
    return {key_for(name): settings for name, settings in entries.items()}


def declared_accounts(run: Run, live: Accounts, cluster: str, host: str, findings: list[Finding]) -> Declared | None:
    place = Place(f"(sacctmgr on {host})")
    declared = declare(run, _entries(live, cluster, place), place, findings)
    if declared and declared.accounts:
        request: AccountsRequest = {**plain_request(cluster, declared.accounts), "prunes": True}
        commands = Review(live, request, {}).commands
        # A bar only leads up to a removal.
        for command in [each for each in commands if tuple(each["settings"]) != BAR_SETTINGS][:_COMMANDS_SHOWN]:
            text = command_text({**command, "names": command["names"][:_NAMES_SHOWN]})
            message = f"With slurm_prune_accounts: true, site.yml would run `{text}`. The default leaves it."
            findings.append(warning("adopt-setting-left", message, place))
    return declared


def _entries(live: Accounts, cluster: str, place: Place) -> Iterator[Entry]:
    """In the order of a dump: each parent, and then what is directly under it."""

    def entry(kind: str, name: str, *rows: dict[str, str]) -> Entry:
        settings = {key: text for row in rows for key, text in row.items() if text and key not in ("Name", "Parent")}
        # Slurm describes a new account or QOS by its name.
        return Entry(
            kind, name, {key: text for key, text in settings.items() if (key, text) != ("Description", name)}, place
        )

    def account_row(name: str) -> dict[str, str]:
        row = live["account"].get(name, {})
        own = (each for each in split(row.get("Coordinators", "")) if each.lower() not in inherited.get(name, ()))
        return {**row, "Coordinators": ",".join(own)}

    inherited = inherited_coordinators(live)
    yield from (entry("qos", name, row) for name, row in live["qos"].items())
    root = {key: text for key, text in account_row(_ROOT).items() if key in ("Coordinators", "Flags")}
    yield entry("cluster", cluster, live["association"].get("root||", {}), root)
    under = defaultdict(list)
    for key, row in live["association"].items():
        account, user, partition = key.split("|")
        if user:
            own = live["user"].get(user, {})
            under[account].append(entry("user", own.get("Name", user), own, row, {"Partition": partition}))
        elif account != "root":
            under[row.get("Parent", _ROOT).lower()].append(entry("account", account, account_row(account), row))
    parents = ["root"]
    for parent in parents:
        yield entry("parent", parent)
        yield from under[parent]
        parents += [each.name for each in under[parent] if each.kind == "account"]
