"""Compares Slurm's accounts, users and QOS with the declared ones, and decides what a run does about them and when.

What can be undone comes before the change is verified, and so does taking a right away, which is never undone. Giving
a privilege and removing a row come afterwards, so that a rollback has no privilege to take back and no usage to lose.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from ..conf.values import split
from ..protocol.surveys import AccountCommand, Accounts, AccountsRequest
from . import account_commands, former_accounts
from .account_commands import Command, Spare, Step, user_change
from .former_accounts import BAR, Settings, Uses, is_dropped, users_of
from .loopholes import DISABLE, SCRONTAB, Loopholes
from .settings import SETTINGS, comparable

_BUILT_IN = {"qos": "normal", "account": "root", "user": "root"}
_LEVELS = ("", "operator", "administrator")
# What a database holds before any cluster is added to it.
NEW_DATABASE: Accounts = {"association": {}, **{entity: {name: {}} for entity, name in _BUILT_IN.items()}}


def command_text(command: AccountCommand) -> str:
    if command["entity"] == SCRONTAB:
        entries = f"the scrontab entries of {command['names'][0]}"
        if command["verb"] == DISABLE:
            return f"disable {entries}, and let a run that is under way finish"
        return f"submit {entries} again in an account that stays, or else disable those in one that goes"
    return f"sacctmgr {account_commands.line(command)}"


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
        "named": [],
        "enforced": [],
        "partition_qos": [],
        "slurm_user": "root",
    }


def privilege(settings: Mapping[str, str]) -> int:
    """A user's AdminLevel as a number, which is 0 for none."""
    level = comparable("user", "AdminLevel", settings.get("AdminLevel", ""))
    return _LEVELS.index(level) if level in _LEVELS else 0


class Review:
    """Set `uses` before asking for anything but `has_dropped`. Without it, nothing else depends on the accounts."""

    def __init__(self, live: Accounts, request: AccountsRequest, former: Accounts) -> None:
        self.live = live
        self.uses = Uses(named=request["named"])
        # The users whose Unix names have capitals, and those among them that the database has in lower case.
        self.spellings: dict[str, str] = {}
        self.misspelt: list[str] = []
        self._request = request
        self._cluster = request["cluster"]
        self._declared = declared = request["declared"]
        self._was_barred = former_accounts.still_barred(former, live)
        unbarred = {key: {**row, **self._was_barred.get(key, {})} for key, row in live["association"].items()}
        self._left = former_accounts.leftovers(former, {**live, "association": unbarred}, declared)
        # Where slurmctld and slurmdbd run as different users, slurmctld needs its AdminLevel.
        slurm_user = request["slurm_user"].lower()
        self._protected = {"root", *([slurm_user] if privilege(live["user"].get(slurm_user, {})) else [])}
        candidates = (live if request["prunes"] else self._left) if request["removes_former"] else {}
        self._dropped = {
            entity: {name: None for name in candidates.get(entity, ()) if is_dropped(entity, name, declared)}
            for entity in ("association", "qos")
        }

    @property
    def has_dropped(self) -> bool:
        return any(self._dropped.values())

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
        renames = [(Command("modify", "user", (), (f"NewName={self.spellings[n]}",)), n) for n in self.misspelt]
        users = {
            name: {key: text for key, text in settings.items() if key != "AdminLevel" or name not in self._promoted}
            for name, settings in self._wanted["user"].items()
        }
        # slurmctld knows a renamed user's default account only once it is set again.
        renamed = {name: {**self.live["user"][name], "DefaultAccount": ""} for name in self.misspelt}
        live = {**self.live, "user": {**self.live["user"], **renamed}}
        changes = account_commands.changes(
            self._cluster, live, {**self._wanted, "user": users}, self._request["prunes"]
        )
        coordinators = {name for row in self.live["account"].values() for name in split(row.get("Coordinators", ""))}
        dismissals = [(Command("delete", "coordinator"), name) for name in sorted(self._gone & coordinators)]
        return self._joined(renames, dismissals, list(self._bars(of_leavers=True)), list(changes))

    @cached_property
    def after_verifying(self) -> list[AccountCommand]:
        """A user who only moves keeps the old association open until now, because a rollback would need it."""
        promotions = [
            user_change(self._cluster, name, f"AdminLevel={self._wanted['user'][name]['AdminLevel']}")
            for name in self._promoted
        ]
        return self._joined(promotions, list(self._bars(of_leavers=False)))

    def tightening(self, only_shut_out: bool = False) -> list[AccountCommand]:
        """Closes the ways past the bars. It depends on the queue, so it follows them."""
        users = self.leavers if only_shut_out else users_of(self._closing)
        narrowed = {key: own for key, own in self._loopholes.narrowed.items() if key.split("|")[1] in users}
        scrontabs = [
            command for command in self._loopholes.scrontabs(self.leavers) if command["names"][0].lower() in users
        ]
        return [*self._joined(*account_commands.narrowing(self._cluster, self.live, narrowed)), *scrontabs]

    @cached_property
    def removals(self) -> list[AccountCommand]:
        """In their order, nothing is named any more when it goes."""
        moved = [
            user_change(self._cluster, user, f"DefaultAccount={account}")
            for user, account in self._later_defaults.items()
            if user not in self._declared["user"] and account != self._live_default(user)
        ]
        cluster, live, going = self._cluster, self.live, self._going
        phases = account_commands.user_removals(cluster, live, going, self._later_defaults, self._spares)
        phases += account_commands.account_removals(cluster, live, going, self.uses.elsewhere is not None)
        qos = [(Command("delete", "qos"), name) for name in sorted(self._dropped["qos"].keys() - self._needed_qos)]
        return self._joined(moved, *phases, qos)

    @property
    def users(self) -> set[str]:
        """Those who have access to the cluster before the run."""
        return users_of(self.live["association"].keys() - self._was_barred)

    @cached_property
    def leavers(self) -> set[str]:
        """Those who have none afterwards, whether they lose it now or did in an earlier run."""
        return users_of(self._dropped["association"]) - users_of(self._open) - self._protected

    @property
    def kept(self) -> list[str]:
        """In words, what was once declared and stays."""
        reasons = {("association", key): reason for key, reason in self._needed.items()}
        reasons.update({("qos", name): reason for name, reason in self._needed_qos.items()})
        return list(former_accounts.described(self._kept, self._declared, reasons))

    @property
    def unbarred_users(self) -> set[str]:
        """Those who can still submit jobs in an association that is barred, because Slurm has no means against it."""
        return users_of(self._loopholes.remaining)

    @property
    def has_barred_jobs(self) -> bool:
        barred = {key.rpartition("|")[0] for key in self._closing}
        return any(f"{job['account']}|{job['user']}".lower() in barred for job in self.uses.jobs)

    def record(self) -> Accounts:
        """What to remember once the commands have run."""
        barred = {key: earlier for key, earlier in self._all_bars.items() if key not in self._lifted}
        staying = {key: earlier for key, earlier in barred.items() if key not in self._going}
        # What was made by hand does not become the inventory's because pruning had to leave it.
        kept = {
            entity: {name: row for name, row in rows.items() if name in self._left[entity] or name in staying}
            for entity, rows in self._kept.items()
        }
        return former_accounts.to_remember(self._declared, kept, staying)

    def record_ahead(self) -> Accounts:
        """What to remember before they run, so that the next run knows all that a killed one has made."""
        temporary = (spare.key for spare in self._spares.values() if spare.is_temporary)
        passing: dict[str, Settings] = {key: {} for key in (*self._closing, *temporary)}
        left = {**self._left, "association": {**passing, **self._left["association"]}}
        return former_accounts.to_remember(self._declared, left, self._all_bars)

    def undeclared_privileges(self) -> list[str]:
        """In words, those that the run would leave in place."""
        found = [
            f"{name} is {row['AdminLevel']}"
            for name, row in self.live["user"].items()
            if privilege(row) and name not in self._protected and "AdminLevel" not in self._wanted["user"].get(name, {})
        ]
        accounts = defaultdict(list)
        for account, row in self.live["account"].items():
            if f"{account}||" in self.live["association"]:
                for name in set(split(row.get("Coordinators", ""))) - self._gone:
                    accounts[name].append(account)
        return [*found, *(f"{name} coordinates {', '.join(own)}" for name, own in sorted(accounts.items()))]

    # Who may still submit

    @cached_property
    def _open(self) -> dict[str, None]:
        """The associations that take jobs after the run, the declared ones first."""
        closed = {*self._dropped["association"], *self._was_barred}
        return dict.fromkeys(
            [*self._declared["association"], *(k for k in self.live["association"] if k not in closed)]
        )

    @cached_property
    def _closing(self) -> dict[str, None]:
        """The dropped associations to bar. One for a partition hides the user's open one there, so it is left."""
        return {
            key: None
            for key in self._dropped["association"]
            if (user := key.split("|")[1]) and user not in self._protected
            if f"{key.rpartition('|')[0]}|" not in self._open
        }

    @cached_property
    def _gone(self) -> set[str]:
        """The leavers who lose what they were given by hand too. AdminLevel and coordinators hold for all clusters."""
        return self.leavers - set(self.uses.elsewhere or ())

    def _bars(self, of_leavers: bool) -> Iterator[Step]:
        for key in self._closing:
            is_barred = BAR.items() <= self.live["association"][key].items()
            if not is_barred and (key.split("|")[1] in self.leavers) == of_leavers:
                yield account_commands.barring(self._cluster, key)

    @cached_property
    def _loopholes(self) -> Loopholes:
        staying = {key: key in self._needed for key in self._closing}
        return Loopholes(self._later if staying else self.live, staying, self._request, self.uses)

    @cached_property
    def _later(self) -> Accounts:
        """The database once the settings are made."""
        return {
            entity: {**rows, **{name: {**rows.get(name, {}), **own} for name, own in self._wanted[entity].items()}}
            for entity, rows in self.live.items()
        }

    @cached_property
    def _all_bars(self) -> dict[str, Settings]:
        now = {key: {name: self.live["association"][key].get(name, "") for name in BAR} for key in self._closing}
        for key, settings in self._loopholes.narrowed.items():
            now[key].update({name: self.live["association"][key].get(name, "") for name in settings})
        return {key: {**now.get(key, {}), **self._was_barred.get(key, {})} for key in {**now, **self._was_barred}}

    @cached_property
    def _lifted(self) -> dict[str, Settings]:
        """The bars that go, because the association is declared again, or would hide one that is."""
        return {
            key: earlier
            for key, earlier in self._was_barred.items()
            if key in self._declared["association"] or f"{key.rpartition('|')[0]}|" in self._declared["association"]
        }

    # The settings to make

    @cached_property
    def _wanted(self) -> Accounts:
        """The declared accounts, with each setting that is to go declared as unset."""
        wanted: Accounts = {entity: {} for entity in SETTINGS}

        def lay(entity: str, name: str, settings: Settings) -> None:
            wanted[entity][name] = {**wanted[entity].get(name, {}), **settings}

        for entity in SETTINGS:
            wanted[entity].update({name: {} for name in self._declared[entity]})
        for key, earlier in self._lifted.items():
            lay("association", key, {name: self._put_back(name, text) for name, text in earlier.items()})
        for entity, name, settings in self._unset():
            # The root account has no list to inherit.
            lay(entity, name, {key: _BUILT_IN["qos"] if (name, key) == ("root||", "QOS") else "" for key in settings})
        for name in sorted({*self._gone, *(self._declared["user"] if self._request["prunes"] else ())}):
            if name not in self._protected:
                lay("user", name, {"AdminLevel": ""})
        for entity in SETTINGS:
            for name, settings in self._declared[entity].items():
                lay(entity, name, settings)
        has_place = {key.rpartition("|")[0] for key in self._open if not self._is_left(key)}
        for name in self._request["chosen_defaults"]:
            if f"{self._live_default(name)}|{name}" in has_place:
                lay("user", name, {"DefaultAccount": self._live_default(name)})
        return wanted

    def _put_back(self, name: str, earlier: str) -> str:
        """What a setting of a bar becomes when that is lifted. A QOS may have been deleted in the meantime."""
        if name in BAR:
            return "" if self._request["prunes"] else earlier
        return ",".join(item for item in split(earlier) if item.lstrip("+-") in self.live["qos"])

    def _unset(self) -> Iterator[tuple[str, str, Settings]]:
        """The leftover settings of what stays declared. A dropped row keeps its limits for as long as it stays."""
        if self._request["removes_former"]:
            for entity, rows in self._left.items():
                for name, settings in rows.items():
                    is_protected = entity == "user" and name in self._protected
                    if not is_dropped(entity, name, self._declared) and not is_protected:
                        yield entity, name, settings

    def _is_left(self, key: str) -> bool:
        return key in self._left["association"] and is_dropped("association", key, self._declared)

    @cached_property
    def _promoted(self) -> dict[str, None]:
        wanted, live = self._wanted["user"], self.live["user"]
        return {name: None for name in wanted if privilege(wanted[name]) > privilege(live.get(name, {}))}

    # The rows to remove

    @cached_property
    def _needed(self) -> dict[str, str]:
        own = [["user", name, "SlurmUser"] for name in self._protected - {"root"}]
        # A scrontab job that waits for its next run is about to be cancelled.
        jobs = [job for job in self.uses.jobs if job["nodes"] or job["number"] not in self.uses.recurring]
        uses = self.uses._replace(jobs=jobs, named=[*self.uses.named, *own])
        return former_accounts.needed_associations(self._dropped["association"], self._later, uses)

    @cached_property
    def _going(self) -> set[str]:
        return self._dropped["association"].keys() - self._needed

    @cached_property
    def _needed_qos(self) -> dict[str, str]:
        lists = {}
        for key in self.live["association"]:
            # With pruning, deleting a QOS takes it off a list that was made by hand.
            is_pruned = self._request["prunes"] and key not in self._needed
            wanted = self._wanted["association"].get(key, {})
            if key not in self._going:
                lists[key] = ",".join(
                    wanted.get(name, former_accounts.own_setting(key, name, self.live))
                    for name in (("DefaultQOS",) if is_pruned else ("DefaultQOS", "QOS"))
                )
        return former_accounts.needed_qos(self._dropped["qos"], lists, self.uses)

    @cached_property
    def _later_defaults(self) -> dict[str, str]:
        """The default account of each user who loses an association and keeps another, an open one if possible."""
        losing = {key.split("|")[1] for key in self._dropped["association"]} - {""}
        defaults: dict[str, str] = {}
        for keys in (self.live["association"].keys() - self._going, self._open):
            accounts = defaultdict(list)
            for account, user, __ in sorted(key.split("|") for key in keys):
                accounts[user].append(account)
            for user in sorted(losing & accounts.keys()):
                default = self._wanted["user"].get(user, {}).get("DefaultAccount") or self._live_default(user)
                defaults[user] = default if default in accounts[user] else accounts[user][0]
        return defaults

    @cached_property
    def _spares(self) -> dict[str, Spare]:
        """By user, an association that can be the default while one in the real default account is removed."""
        taken = {key.rpartition("|")[0] for key in (*self.live["association"], *self._declared["association"])}
        accounts = [key.partition("|")[0] for key in self._open if key.endswith("||")]
        spares = {}
        for account, user, __ in sorted(key.split("|") for key in self._going):
            if self._later_defaults.get(user) == account:
                # A barred one is better than one of the user's own, in which a job could land at that moment.
                free = (Spare(f"{each}|{user}|", True) for each in ("root", *accounts) if f"{each}|{user}" not in taken)
                own = (Spare(k, False) for k in self._open if k.split("|")[1] == user and k.split("|")[0] != account)
                if spare := next(free, None) or next(own, None):
                    spares[user] = spare
        return spares

    @cached_property
    def _kept(self) -> Accounts:
        if not self._request["removes_former"]:
            return self._left
        needed = {"association": self._needed, "qos": self._needed_qos}
        return {
            entity: {name: self._left[entity].get(name, {}) for name in self.live[entity] if name in names}
            for entity, names in needed.items()
        }

    def _live_default(self, user: str) -> str:
        return self.live["user"].get(user, {}).get("DefaultAccount", "").lower()

    def _joined(self, *phases: list[Step]) -> list[AccountCommand]:
        return account_commands.joined(*phases, spellings=self.spellings)
