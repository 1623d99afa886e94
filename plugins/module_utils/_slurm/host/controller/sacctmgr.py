"""Reviews Slurm's accounts, users and QOS, and runs the commands of the Review in the phases of a change."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable
from operator import attrgetter

from ...._host import daemons, software
from ...._host.commands import HostError, wait_until
from ...accounts import former_accounts, members
from ...accounts.former_accounts import BARRED, LABELS, Uses, is_dropped, users_of
from ...accounts.loopholes import SCRONTAB
from ...accounts.review import Review, plain_request, privilege
from ...accounts.settings import SETTINGS, TRES, comparable, resources
from ...accounts.wording import command_text
from ...protocol.changes import AccountsBaseline
from ...protocol.surveys import AccountCommand, AccountNotes, Accounts, AccountsRequest
from ..client import Client
from ..store import journal
from . import sacctmgr_prompt, scrontab
from .sacctmgr_tables import read_accounts, rows
from .unix_groups import resolve

_TRES_SECONDS = 30


def with_groups_resolved(client: Client | None, request: AccountsRequest, former: Accounts) -> AccountsRequest:
    """Only a run's first survey asks the directory, so that the run applies what its plan has shown."""
    names = {name for own in members.groups_of(request["declared"]).values() for name in own}
    if request["groups"] is not None or not names:
        return request

    def known_users() -> list[str]:
        known = [*request["declared"]["user"], *request["roster"]["own"], *request["spellings"]]
        with contextlib.suppress(HostError):
            known += [row[0] for row in rows(client, "user", "format=User")] if client else []
        return known

    return members.with_members(request, resolve(names, members.from_record(former), known_users))


def reviewed(
    client: Client,
    request: AccountsRequest,
    former: Accounts,
    asks_slurmctld: bool = False,
    declared_reservations: Collection[str] = (),
) -> Review:
    """Only the removals and the ways past a bar depend on what slurmctld says.

    The request speaks for the `declared_reservations`, because the run changes them first.
    """
    if request["groups"] is None:
        request = members.with_members(request, members.from_record(former))
    cluster = request["cluster"]
    review = Review(read_accounts(client, cluster, _has_wckeys(request["declared"], former)), request, former)
    review.spellings = _spellings(client, request)
    if review.has_dropped:
        others = ",".join(row[0] for row in rows(client, "cluster", "format=Cluster") if row[0] != cluster)
        if others:
            users = rows(client, "association", f"cluster={others}", "format=User")
            review.uses = review.uses._replace(elsewhere={row[0].lower() for row in users})
    if asks_slurmctld and (review.has_dropped or review.has_bars):
        fields = client.reservation_fields() if review.has_dropped else {}
        by_hand = {name: own for name, own in fields.items() if name not in declared_reservations}
        reserved = former_accounts.named_by("reservation", by_hand)
        review.uses = Uses(client.jobs(), [*reserved, *request["named"]], review.uses.elsewhere)
        if review.has_barred_jobs:
            review.uses = review.uses._replace(recurring=scrontab.recurring_jobs(client))
    return review


def notes(request: AccountsRequest, former: Accounts, review: Review | None) -> AccountNotes:
    """Without a review, slurmdbd has not answered, and the record tells who would lose access."""
    if review:
        users, leavers = review.users, review.leavers
    else:
        recorded = former.get("association", {})
        users = users_of(recorded.keys() - former_accounts.shut_out_earlier(former, former.get(BARRED, {})))
        staying = users_of({*request["declared"]["association"], *members.undecided(request, recorded)})
        leavers = users - staying if request["removes_former"] else set()
    return {
        "users": len(users),
        "leavers": sorted(leavers & users),
        "shut_out": sorted(leavers.union(request["roster"]["suspended"])),
        "busy": sorted(review.unbarred_users) if review else [],
        "unknown": _unknown_users(request, review),
        "without_uid": [],
        "privileges": review.undeclared_privileges() if review else [],
        "intent": review.intent if review else [],
        "groups": request["groups"],
    }


def declare(client: Client, request: AccountsRequest, baseline: AccountsBaseline) -> bool:
    """Runs what comes before the verification, and returns whether there was any. It fills `baseline` first."""
    former, possible = journal.read_declared(), request
    if awaited := _untracked(client, request["declared"]):
        baseline["awaits_resources"] = True
        possible = {**request, "declared": _without_resources(request["declared"], awaited)}
    review = reviewed(client, possible, former)
    baseline.update({"live": review.live, "former": former})
    has_changed = _apply(client, possible, review)
    if review.shut_out and daemons.is_alive("slurmctld"):
        # The run may be about to mend slurmctld, and finish() tries again.
        with contextlib.suppress(HostError):
            has_changed |= _tighten(client, possible, only_shut_out=True)
    return has_changed


def declare_awaited(client: Client, request: AccountsRequest) -> None:
    """Sets the limits on the resources that slurmctld has added to the database since declare()."""
    if not wait_until(lambda: not _untracked(client, request["declared"]), _TRES_SECONDS):
        names = ", ".join(sorted(_untracked(client, request["declared"])))
        raise HostError(f"A limit names {names}, which slurmctld does not track. Add it to AccountingStorageTRES.")
    _apply(client, request, reviewed(client, request, journal.read_declared()))


def finish(client: Client, request: AccountsRequest) -> list[str]:
    """Runs what comes after the verification, and records the declared accounts. Returns warnings."""
    former = journal.read_declared()
    review = reviewed(client, request, former)
    _make(client, review, attrgetter("after_verifying"), lambda: reviewed(client, request, former))
    if not review.has_dropped and not review.has_bars:
        journal.save_declared(review.record())
        return []
    try:
        _tighten(client, request)
        return _remove(client, request, journal.read_declared())
    except HostError as failure:
        return [f"A later run removes what the inventory no longer declares: {failure}"]


def restore(client: Client, request: AccountsRequest, baseline: AccountsBaseline) -> list[str]:
    """Undoes declare(), except that no right comes back. What it had added is barred or removed. Returns warnings."""
    cluster, before, ahead = request["cluster"], baseline["live"], journal.read_declared()
    live = read_accounts(client, cluster)
    earlier = _earlier(before, live)
    staying = users_of(request["declared"]["association"]).difference(request["roster"]["suspended"])
    for key, names in former_accounts.still_barred(ahead, live).items():
        if key in earlier["association"] and key.split("|")[1] not in staying:
            earlier["association"][key].update({name: live["association"][key].get(name, "") for name in names})
    added: Accounts = {
        entity: {name: {} for name in ahead.get(entity, {}) if is_dropped(entity, name, before)} for entity in SETTINGS
    }
    added["user"] = {name: {"WCKeys": row["WCKeys"]} for name, row in ahead.get("user", {}).items() if "WCKeys" in row}
    undoing: AccountsRequest = {**plain_request(cluster, earlier), "named": request["named"]}
    undoing["skips_sub_accounts"] = request["skips_sub_accounts"]
    review = reviewed(client, undoing, added)
    ahead[BARRED] = {**review.record_ahead().get(BARRED, {}), **ahead.get(BARRED, {})}
    journal.save_declared(ahead)
    _make(
        client,
        review,
        lambda each: each.before_verifying + each.after_verifying,
        lambda: reviewed(client, undoing, added),
    )
    warnings = _try_removals(client, _with_live_partitions(client, undoing), added) if review.has_dropped else []
    # The record goes back too, and keeps what the failed change leaves behind for a later run.
    live = read_accounts(client, cluster)
    bars = former_accounts.still_barred(ahead, live)
    left: Accounts = {entity: {name: {} for name in added[entity] if name in live[entity]} for entity in SETTINGS}
    left["association"].update({key: {} for key in bars if key in ahead["association"]})
    journal.save_declared(former_accounts.to_remember(baseline["former"], left, bars, ahead.get(members.RECORDED, {})))
    return warnings


def _earlier(before: Accounts, live: Accounts) -> Accounts:
    """The settings to go back to, without the privileges that have been taken since."""
    earlier: Accounts = {
        entity: {
            name: {**{key: "" for key in live[entity][name] if key not in LABELS}, **row}
            for name, row in before[entity].items()
            if name in live[entity]
        }
        for entity in SETTINGS
    }
    for name, row in earlier["user"].items():
        row["AdminLevel"] = min(row, live["user"][name], key=privilege).get("AdminLevel", "")
    for row in earlier["account"].values():
        # Nothing before the verification gives these.
        row.pop("Coordinators", None)
        row.pop("Flags", None)
    return earlier


def _apply(client: Client, request: AccountsRequest, review: Review) -> bool:
    journal.save_declared(review.record_ahead())
    _make(client, review, attrgetter("before_verifying"), lambda: reviewed(client, request, journal.read_declared()))
    return bool(review.before_verifying)


def _make(
    client: Client, review: Review, phase: Callable[[Review], list[AccountCommand]], again: Callable[[], Review]
) -> None:
    """Runs the commands of one phase, and raises HostError unless the database then needs none of them."""
    if not phase(review):
        return
    sacctmgr_prompt.run_all(client, [*phase(review), *review.restatements])
    # What is left is run singly, to learn why. It may also have needed a command that came later.
    if left := phase(again()):
        _run(client, left)
        sacctmgr_prompt.run_all(client, review.restatements)
        for command in phase(again()):
            raise HostError(f"sacctmgr accepted `{command_text(command)}`, but does not show the change.")


def _tighten(client: Client, request: AccountsRequest, only_shut_out: bool = False) -> bool:
    """Closes the ways past the bars, and returns whether there were any."""
    review = reviewed(client, request, journal.read_declared(), asks_slurmctld=True)
    if commands := review.tightening(only_shut_out):
        journal.save_declared(review.record_ahead())
    for command in commands:
        if command["entity"] == SCRONTAB:
            scrontab.stop(client, command)
        else:
            _run(client, [command])
    return bool(commands)


def _remove(client: Client, request: AccountsRequest, former: Accounts) -> list[str]:
    request = _with_live_partitions(client, request)
    warnings = _try_removals(client, request, former)
    review = reviewed(client, request, former, asks_slurmctld=True)
    journal.save_declared(review.record_ahead() if review.removals else review.record())
    return warnings


def _with_live_partitions(client: Client, request: AccountsRequest) -> AccountsRequest:
    return {**request, "named": [*former_accounts.named_by("partition", client.partitions()), *request["named"]]}


def _try_removals(client: Client, request: AccountsRequest, former: Accounts) -> list[str]:
    """The queue is read only now, when the bars keep it from growing. A refusal holds up nothing else."""
    review = reviewed(client, request, former, asks_slurmctld=True)
    # A scrontab job that is still there could not be cancelled, and keeps its row like any other.
    review.uses = review.uses._replace(recurring=())
    commands = list(sacctmgr_prompt.parts(review.removals))
    warnings = []
    while commands:
        command = commands.pop(0)
        failure, names = sacctmgr_prompt.failure(client, command), command["names"]
        if failure and len(names) > 1:
            half = len(names) // 2
            commands[:0] = [{**command, "names": names[:half]}, {**command, "names": names[half:]}]
        elif failure:
            warnings.append(
                f"{failure.rstrip('.')}. The next run tries again. "
                "`sacctmgr show runawayjobs` closes jobs that only the database still has."
            )
    return warnings


def _run(client: Client, commands: Iterable[AccountCommand]) -> None:
    for command in sacctmgr_prompt.parts(commands):
        if failure := sacctmgr_prompt.failure(client, command):
            raise HostError(failure)


def _spellings(client: Client, request: AccountsRequest) -> dict[str, str]:
    """The declared users whom Unix knows only with their capitals, where the database can keep those."""
    names = {n.lower(): n for n in request["spellings"] if software.account(n) and not software.account(n.lower())}
    if names and not request["keeps_case"]:
        return names if "preservecaseuser" in client.ask("sacctmgr", "show", "config").lower() else {}
    return names


def _unknown_users(request: AccountsRequest, review: Review | None) -> list[str]:
    """A lookup in a directory is slow, and one in /etc/passwd reads all of it, so as few are made as will do."""
    spellings = review.spellings if review else {name.lower(): name for name in request["spellings"]}
    listed = (group["members"] or () for group in (request["groups"] or {}).values())
    known = set(software.local_entries("passwd")).union(*listed)
    return [
        name
        for name in dict.fromkeys((*request["declared"]["user"], *request["roster"]["suspended"]))
        if name not in known and spellings.get(name) not in known
        if not any(map(software.account, {name, spellings.get(name, name)}))
    ]


def _has_wckeys(*accounts: Accounts) -> bool:
    return any("WCKeys" in row for each in accounts for row in each.get("user", {}).values())


def _untracked(client: Client, declared: Accounts) -> set[str]:
    """The resources that the declared limits name and the database lacks. Only slurmctld can add one."""
    named = {
        resource
        for entity in ("qos", "association")
        for settings in declared[entity].values()
        for name, text in settings.items()
        if SETTINGS[entity].get(name) == TRES
        for resource in resources(comparable(entity, name, text))
        if "/" in resource
    }
    return named and named - {"/".join(row).lower() for row in rows(client, "tres", "format=Type,Name")}


def _without_resources(declared: Accounts, unwanted: Collection[str]) -> Accounts:
    """Leaves those resources out of every limit."""

    def rest(entity: str, name: str, text: str) -> str:
        if SETTINGS[entity].get(name) != TRES:
            return text
        return ",".join(item for item in text.split(",") if item.partition("=")[0].strip().lower() not in unwanted)

    return {
        entity: {owner: {name: rest(entity, name, text) for name, text in row.items()} for owner, row in own.items()}
        for entity, own in declared.items()
    }
