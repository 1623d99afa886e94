"""Compares Slurm's accounts, users and QOS with the declared ones, and decides what a run does about them and when.

What can be undone comes before the change is verified, and so does taking a right away, which is never undone. Giving
a privilege and removing a row come afterwards, so that a rollback has no privilege to take back and no usage to lose.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ..conf.values import split
from ..protocol.surveys import AccountCommand, Accounts, AccountsRequest
from . import account_commands, former_accounts, members, roles
from .account_commands import Command, Edit, Phases, user_change
from .former_accounts import BAR, Settings, Uses, is_dropped, users_of
from .loopholes import Loopholes
from .passing_down import restatements
from .removals import Removals, default_account
from .settings import ROWS, SETTINGS, comparable
from .wording import command_text

_BUILT_IN = {"qos": "normal", "account": "root", "user": "root"}
_LEVELS = ("", "operator", "administrator")
# What a database holds before any cluster is added to it.
NEW_DATABASE: Accounts = {"association": {}, **{entity: {name: {}} for entity, name in _BUILT_IN.items()}}


def plain_request(cluster: str, declared: Accounts) -> AccountsRequest:
    """One that takes every setting as it is given, and removes what once was declared."""
    return {
        "cluster": cluster,
        "declared": declared,
        "prunes": False,
        "removes_former": True,
        "chosen_defaults": [],
        "spellings": [],
        "keeps_case": False,
        "skips_sub_accounts": False,
        "roster": members.empty_roster(),
        "groups": {},
        "named": [],
        "enforced": [],
        "partition_qos": [],
        "slurm_user": "root",
    }


def privilege(settings: Mapping[str, str]) -> int:
    """A user's AdminLevel as a number, which is 0 for none."""
    level = comparable("user", "AdminLevel", settings.get("AdminLevel", ""))
    return _LEVELS.index(level) if level in _LEVELS else 0


class States(NamedTuple):
    # The rows under which users may submit jobs, before the run and after it.
    before: Accounts
    after: Accounts
    # With the rows that stay for as long as they have jobs.
    kept: Accounts


class Review:
    """Set `uses` before asking for anything but `has_dropped` and `has_bars`. Without it, nothing else is in use."""

    def __init__(self, live: Accounts, request: AccountsRequest, former: Accounts) -> None:
        self.live = live
        self.uses = Uses(named=request["named"])
        # By their names in lower case, the users whose Unix names have capitals.
        self.spellings: dict[str, str] = {}
        self._request = request
        self._former = former
        self._cluster = request["cluster"]
        self._declared = declared = request["declared"]
        self._was_barred = former_accounts.still_barred(former, live)
        self._was_shut = former_accounts.shut_out_earlier(former, self._was_barred)
        unbarred = {key: {**live["association"][key], **earlier} for key, earlier in self._was_barred.items()}
        without_bars = {**live, "association": {**live["association"], **unbarred}}
        self._left = former_accounts.leftovers(former, without_bars, declared)
        # Where slurmctld and slurmdbd run as different users, slurmctld needs its AdminLevel.
        slurm_user = request["slurm_user"].lower()
        self._protected = {"root", *([slurm_user] if privilege(live["user"].get(slurm_user, {})) else [])}
        self._suspended = set(request["roster"]["suspended"]) - self._protected
        candidates = (live if request["prunes"] else self._left) if request["removes_former"] else {}
        self._dropped = {
            entity: {name: None for name in candidates.get(entity, ()) if is_dropped(entity, name, declared)}
            for entity in ("association", "qos")
        }
        self._undecided = members.undecided(request, self._dropped["association"]) - self._was_shut
        for key in self._undecided:
            del self._dropped["association"][key]

    @property
    def has_dropped(self) -> bool:
        return any(self._dropped.values())

    @property
    def has_bars(self) -> bool:
        return bool(self._closing)

    @property
    def commands(self) -> list[AccountCommand]:
        return [*self.before_verifying, *self.after_verifying, *self.tightening(), *self.removals]

    @property
    def intent(self) -> list[str]:
        """What the run is to do, whichever jobs there are by then."""
        rows = (f"{entity} {name}" for entity, names in self._dropped.items() for name in names)
        return [*map(command_text, (*self.before_verifying, *self.after_verifying)), *sorted(rows)]

    @cached_property
    def before_verifying(self) -> list[AccountCommand]:
        users = self.live["user"]
        misspelt = [name for name in self.spellings if name in users and "Name" not in users[name]]
        renames = [(Command("modify", "user", (), (f"NewName={self.spellings[name]}",)), name) for name in misspelt]
        # slurmctld knows a renamed user's default account only once it is set again.
        live = {**self.live, "user": {**users, **{name: {**users[name], "DefaultAccount": ""} for name in misspelt}}}
        wanted = {entity: dict(rows) for entity, rows in self._wanted.items()}
        for entity, name, key in self._promotions:
            wanted[entity][name] = {each: text for each, text in wanted[entity][name].items() if each != key}
        *changes, of_users = account_commands.changes(self._cluster, live, wanted, self._request["prunes"])
        closing = (self._coordinators.dismissals(self._gone), list(self._bars(of_shut_out=True)))
        defaults = account_commands.assigning(self._cluster, self._own_defaults)
        return self._joined(renames, *closing, defaults, *changes, *self._wckeys[0], of_users)

    @cached_property
    def after_verifying(self) -> list[AccountCommand]:
        """A user who only moves keeps the old association open until now, because a rollback would need it."""
        promotions = []
        for entity, name, key in self._promotions:
            setting = f"{key}={self._wanted[entity][name][key]}"
            of_account = (Command("modify", "account", (), (setting,)), name)
            promotions.append(user_change(self._cluster, name, setting) if entity == "user" else of_account)
        closing = (*self._wckeys[1], list(self._bars(of_shut_out=False)))
        return self._joined(promotions, self._coordinators.appointments(), *closing)

    @cached_property
    def restatements(self) -> list[AccountCommand]:
        """They follow the commands that come before the verification. No plan shows them, as they leave no trace."""
        if not any(each["entity"] == "account" and each["verb"] == "modify" for each in self.before_verifying):
            return []
        after = _laid_over(self.live, self._wanted)["association"]
        after.update({key: {**after[key], **own} for key, own in self._own_defaults.items()})
        before, skips = self.live["association"], self._request["skips_sub_accounts"]
        return self._joined(*restatements(self._cluster, before, after, skips))

    def tightening(self, only_shut_out: bool = False) -> list[AccountCommand]:
        """Closes the ways past the bars. It depends on the queue, so it follows them."""
        users = self.shut_out if only_shut_out else users_of(self._closing)
        narrowed = {key: own for key, own in self._loopholes.narrowed.items() if key.split("|")[1] in users}
        scrontabs = [each for each in self._loopholes.scrontabs(self.shut_out) if each["names"][0].lower() in users]
        return [*self._joined(*account_commands.narrowing(self._cluster, self.live, narrowed)), *scrontabs]

    @cached_property
    def removals(self) -> list[AccountCommand]:
        return self._joined(*self._removals.phases())

    @property
    def users(self) -> set[str]:
        """Those who have access to the cluster before the run, or are only suspended."""
        return users_of(self.live["association"].keys() - self._was_shut)

    @cached_property
    def leavers(self) -> set[str]:
        """Those who have none afterwards, whether they lose it now or did in an earlier run."""
        losing = users_of(self._dropped["association"])
        return losing and losing - users_of(self._open) - self._protected

    @cached_property
    def shut_out(self) -> set[str]:
        """Those who are to submit nothing."""
        return self.leavers | self._suspended

    @property
    def kept(self) -> list[str]:
        """In words, what was once declared and stays."""
        reasons = {(entity, name): reason for entity, own in self._reasons.items() for name, reason in own.items()}
        return list(former_accounts.described(self._kept, self._declared, reasons))

    @property
    def unbarred_users(self) -> set[str]:
        """Those who can still submit jobs in an association that is barred, because Slurm has no means against it."""
        return users_of(self._loopholes.remaining)

    @property
    def has_barred_jobs(self) -> bool:
        barred = {key.rpartition("|")[0] for key in self._closing}
        return any(f"{job['account']}|{job['user']}".lower() in barred for job in self.uses.jobs)

    def states(self) -> States:
        """For the model of access. Only `uses.jobs` would make them depend on the queue."""
        later = _laid_over(self.live, self._wanted)
        for name, row in later["account"].items():
            later["account"][name] = {**row, "Coordinators": self._coordinators.after(name, self._gone)}
        for key in self._closing.keys() & self._open.keys():
            later["association"][key] = {**later["association"][key], **BAR}
        dropped = self._dropped["qos"].keys() - self._removals.needed_qos
        leaving = {key for key in self._was_shut.union(self._dropped["association"]) if not key.endswith("||")}
        leaving -= self._open.keys()
        moved = {user: {"DefaultAccount": account} for user, account in self._removals.defaults.items()}
        before = {key: row for key, row in self.live["association"].items() if key not in self._was_shut}
        after = {
            **later,
            **_laid_over(later, {"user": moved}),
            "qos": {name: row for name, row in later["qos"].items() if name not in dropped},
            "association": {key: row for key, row in later["association"].items() if key not in leaving},
        }
        return States({**self.live, "association": before}, after, later)

    def record(self) -> Accounts:
        """What to remember once the commands have run."""
        ending = self._removals.going.union(self._lifted)
        staying = {key: earlier for key, earlier in self._all_bars.items() if key not in ending}
        # What was made by hand does not become the inventory's because pruning had to leave it.
        barred = staying.keys() & self._dropped["association"]
        kept = {
            entity: {name: row for name, row in rows.items() if name in self._left[entity] or name in barred}
            for entity, rows in self._kept.items()
        }
        kept.setdefault("account", self._coordinators.hidden())
        return former_accounts.to_remember(self._declared, kept, staying, members.to_record(self._request))

    def record_ahead(self) -> Accounts:
        """What to remember before they run, so that the next run knows all that a killed one has made."""
        closing = (key for key in self._closing if key in self._dropped["association"])
        passing: dict[str, Settings] = {key: {} for key in (*closing, *self._removals.temporary)}
        left = {**self._left, "association": {**passing, **self._left["association"]}}
        return former_accounts.to_remember(self._declared, left, self._all_bars, members.to_record(self._request))

    def undeclared_privileges(self) -> list[str]:
        """In words, those that the run would leave in place."""
        found = [
            f"{name} is {row['AdminLevel']}"
            for name, row in self.live["user"].items()
            if privilege(row) and name not in self._protected and "AdminLevel" not in self._wanted["user"].get(name, {})
        ]
        found += [
            f"every user of {name} coordinates it"
            for name, row in self.live["account"].items()
            if f"{name}||" in self.live["association"] and roles.has_user_coordinators(row)
            if "Flags" not in self._wanted["account"].get(name, {})
        ]
        return [*found, *self._coordinators.undeclared(self._gone)]

    # Who may still submit

    @cached_property
    def _open(self) -> dict[str, None]:
        """The associations that stay their users' own after the run, the declared ones first."""
        closed = self._was_shut.union(self._dropped["association"])
        staying = (key for key in self.live["association"] if key not in closed)
        return dict.fromkeys([*self._declared["association"], *staying])

    @cached_property
    def _closing(self) -> dict[str, None]:
        """The associations to bar. A dropped one for a partition hides the user's open one there, so it is left."""
        keys = [
            key
            for key in self._dropped["association"]
            if (user := key.split("|")[1]) and user not in self._protected
            if user in self._suspended or f"{key.rpartition('|')[0]}|" not in self._open
        ]
        if self._suspended:
            keys += [key for key in self._open if key.split("|")[1] in self._suspended]
        return dict.fromkeys(keys)

    @cached_property
    def _gone(self) -> set[str]:
        """The leavers who lose what they were given by hand too. AdminLevel and coordinators hold for all clusters."""
        return self.leavers - set(self.uses.elsewhere or ())

    def _bars(self, of_shut_out: bool) -> Iterator[Edit]:
        """A suspended user's declared associations have the bar among their settings."""
        for key in self._closing:
            is_barred = key in self._declared["association"] or BAR.items() <= self.live["association"][key].items()
            if not is_barred and (key.split("|")[1] in self.shut_out) == of_shut_out:
                yield account_commands.barring(self._cluster, key)

    @cached_property
    def _loopholes(self) -> Loopholes:
        staying = {key: key not in self._removals.going for key in self._closing}
        return Loopholes(self._later, staying, self._request, self.uses)

    @cached_property
    def _all_bars(self) -> dict[str, Settings]:
        """By barred association, what each setting of its bar goes back to."""
        bars = dict(self._was_barred)
        for key in self._closing:
            has_own_qos = key in self._loopholes.narrowed or key in self._own_defaults
            names = (*BAR, "QOS", "DefaultQOS") if has_own_qos else BAR
            bars[key] = {**{name: self._before_bar(key, name) for name in names}, **bars.get(key, {})}
        return bars

    def _before_bar(self, key: str, name: str) -> str:
        text = self.live["association"].get(key, {}).get(name, "")
        once = self._former.get("association", {}).get(key, {}).get(name, "")
        # What the inventory gave a suspended user comes back from the inventory, if that still has it.
        is_ours = comparable("association", name, once) == comparable("association", name, text)
        return "" if is_ours and key in self._declared["association"] else text

    @cached_property
    def _lifted(self) -> dict[str, Settings]:
        """The bars that go: of a suspension that has ended, and of what is declared again or would hide what is."""
        declared = self._declared["association"]
        return {
            key: earlier
            for key, earlier in self._was_barred.items()
            if key not in self._closing
            if key in declared or f"{key.rpartition('|')[0]}|" in declared or key not in self._left["association"]
        }

    # The settings to make

    @cached_property
    def _wanted(self) -> Accounts:
        """The declared accounts, with each setting that is to go declared as unset."""
        below: Accounts = {entity: {} for entity in SETTINGS}
        for key, earlier in self._lifted.items():
            below["association"][key] = {name: self._put_back(name, text) for name, text in earlier.items()}
        for entity, name, key in self._unset():
            # The root account has no list to inherit.
            below[entity].setdefault(name, {})[key] = _BUILT_IN["qos"] if (name, key) == ("root||", "QOS") else ""
        for name in sorted({*self._gone, *(self._declared["user"] if self._request["prunes"] else ())}):
            if name not in self._protected:
                below["user"].setdefault(name, {})["AdminLevel"] = ""
        wanted = _laid_over(below, self._declared)
        for key in self._closing.keys() & self._was_barred.keys() & wanted["association"].keys():
            narrowed = self._was_barred[key].keys() - BAR
            wanted["association"][key] = {n: t for n, t in wanted["association"][key].items() if n not in narrowed}
        has_place = {key.rpartition("|")[0] for key in self._open if not self._is_left(key)}
        for name in self._request["chosen_defaults"]:
            if f"{(default := default_account(self.live, name))}|{name}" in has_place:
                wanted["user"][name] = {**wanted["user"].get(name, {}), "DefaultAccount": default}
        return wanted

    @cached_property
    def _later(self) -> Accounts:
        """The database once the settings are made. It is worked out only for those who need it."""
        return _laid_over(self.live, self._wanted) if self.has_dropped or self.has_bars else self.live

    @cached_property
    def _own_defaults(self) -> dict[str, Settings]:
        """The inventory no longer says what QOS these have, and they must not hold up a change of the others."""
        narrowed = (key for key in self._closing if "QOS" in self._was_barred.get(key, ()))
        keys = {*self._dropped["association"], *narrowed}
        return account_commands.own_defaults(self.live["association"], self._later["association"], keys)

    def _put_back(self, name: str, earlier: str) -> str:
        """What a setting of a bar becomes when that is lifted. A QOS may have been deleted in the meantime."""
        if name in BAR:
            return "" if self._request["prunes"] else earlier
        return ",".join(item for item in split(earlier) if item.lstrip("+-") in self.live["qos"])

    def _unset(self) -> Iterator[tuple[str, str, str]]:
        """The leftover settings of what stays declared. A dropped row keeps its limits for as long as it stays."""
        if self._request["removes_former"]:
            for entity, rows in self._left.items():
                for name, settings in rows.items():
                    is_protected = entity == "user" and name in self._protected
                    if not is_dropped(entity, name, self._declared) and not is_protected:
                        yield from ((entity, name, key) for key in settings if SETTINGS[entity][key] != ROWS)

    def _is_left(self, key: str) -> bool:
        is_left = key in self._left["association"] and is_dropped("association", key, self._declared)
        return is_left and key not in self._undecided

    @cached_property
    def _promotions(self) -> list[tuple[str, str, str]]:
        """The settings that give a privilege, each as its entity, its owner and its name."""
        return [
            (entity, name, key)
            for entity, key, rank in (
                ("user", "AdminLevel", privilege),
                ("account", "Flags", roles.has_user_coordinators),
            )
            for name, row in self._wanted[entity].items()
            if key in row and rank(row) > rank(self.live[entity].get(name, {}))
        ]

    @cached_property
    def _coordinators(self) -> roles.Coordinators:
        """A coordinator could lift a bar, so a suspended user is none."""
        return roles.Coordinators(self.live, self._request, self._left, self.shut_out)

    @cached_property
    def _wckeys(self) -> tuple[Phases, Phases]:
        return roles.wckey_changes(self.live, self._request, self._left)

    # What goes, and what stays

    @cached_property
    def _removals(self) -> Removals:
        own = [["user", name, "SlurmUser"] for name in self._protected - {"root"}]
        # A scrontab job that waits for its next run is about to be cancelled.
        jobs = [job for job in self.uses.jobs if job["nodes"] or job["number"] not in self.uses.recurring]
        uses = self.uses._replace(jobs=jobs, named=[*self.uses.named, *own])
        return Removals(self.live, self._later, self._request, self._dropped, self._open, uses)

    @cached_property
    def _reasons(self) -> dict[str, dict[str, str]]:
        unknown = dict.fromkeys(self._undecided, "the members of the account's Unix groups are not known")
        return {"association": {**unknown, **self._removals.needed}, "qos": self._removals.needed_qos}

    @cached_property
    def _kept(self) -> Accounts:
        if not self._request["removes_former"]:
            return self._left
        return {
            entity: {name: self._left[entity].get(name, {}) for name in self.live[entity] if name in names}
            for entity, names in self._reasons.items()
        }

    def _joined(self, *phases: list[Edit]) -> list[AccountCommand]:
        return account_commands.joined(*phases, spellings=self.spellings)


def _laid_over(lower: Accounts, upper: Accounts) -> Accounts:
    """The upper rows come first, in their order."""
    return {
        entity: {**rows, **{name: {**row, **rows.get(name, {})} for name, row in lower[entity].items()}}
        for entity, rows in upper.items()
    }
