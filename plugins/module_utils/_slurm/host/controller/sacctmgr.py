"""Reads Slurm's accounts, users and QOS, and runs the commands of a Review in the phases of a change."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection, Iterable

from ...._host import daemons, software
from ...._host.commands import HostError, wait_until
from ...accounts import former_accounts
from ...accounts.former_accounts import BARRED, Settings, Uses, is_dropped, users_of
from ...accounts.loopholes import SCRONTAB
from ...accounts.review import Review, command_text, plain_request, privilege
from ...accounts.settings import SETTINGS, TRES, comparable, resources
from ...protocol.changes import AccountsBaseline
from ...protocol.surveys import AccountCommand, AccountNotes, Accounts, AccountsRequest, Limits
from ..client import Client
from ..store import journal
from . import sacctmgr_prompt, scrontab

_TRES_SECONDS = 30


def reviewed(client: Client, request: AccountsRequest, former: Accounts, asks_slurmctld: bool = False) -> Review:
    """Only the removals depend on what slurmctld says."""
    cluster = request["cluster"]
    review = Review(read_accounts(client, cluster), request, former)
    if spellings := _spellings(client, request):
        stored = {row[0] for row in _rows(client, "user", "format=User")}
        review.spellings = spellings
        review.misspelt = [name for name in spellings if name in stored]
    if not review.has_dropped:
        return review
    others = ",".join(row[0] for row in _rows(client, "cluster", "format=Cluster") if row[0] != cluster)
    if others:
        rows = _rows(client, "association", f"cluster={others}", "format=User")
        review.uses = review.uses._replace(elsewhere={row[0].lower() for row in rows})
    if asks_slurmctld:
        reserved = former_accounts.named_by("reservation", client.reservation_fields())
        review.uses = Uses(client.jobs(), [*reserved, *request["named"]], review.uses.elsewhere)
        if review.has_barred_jobs:
            review.uses = review.uses._replace(recurring=scrontab.recurring_jobs(client))
    return review


def notes(request: AccountsRequest, former: Accounts, review: Review | None) -> AccountNotes:
    """Without a review, slurmdbd has not answered, and the record tells who would lose access."""
    if review:
        users, leavers = review.users, review.leavers
    else:
        users = users_of(former.get("association", {}).keys() - former.get(BARRED, {}))
        leavers = users - users_of(request["declared"]["association"]) if request["removes_former"] else set()
    spellings = review.spellings if review else {name.lower(): name for name in request["spellings"]}
    return {
        "users": len(users),
        "leavers": sorted(leavers & users),
        "shut_out": sorted(leavers),
        "busy": sorted(review.unbarred_users) if review else [],
        "unknown": [
            name
            for name in request["declared"]["user"]
            if not software.account(name) and not software.account(spellings.get(name, name))
        ],
        "privileges": review.undeclared_privileges() if review else [],
        "qos": list(review.live["qos"]) if review else [],
        "intent": review.intent if review else [],
    }


def declare(client: Client, request: AccountsRequest, baseline: AccountsBaseline) -> bool:
    """Runs what comes before the verification, and returns whether there was any. It fills `baseline` first."""
    if awaited := _untracked(client, request["declared"]):
        baseline["awaits_resources"] = True
    former = journal.read_declared()
    possible: AccountsRequest = {**request, "declared": _without_resources(request["declared"], awaited)}
    review = reviewed(client, possible, former)
    baseline.update({"live": review.live, "former": former})
    has_changed = _apply(client, possible, review)
    if review.leavers and daemons.is_alive("slurmctld"):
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
    review = reviewed(client, request, journal.read_declared())
    _run(client, review.after_verifying)
    if not review.has_dropped:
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
    bars = former_accounts.still_barred(ahead, live)
    earlier = {entity: {n: dict(row) for n, row in before[entity].items() if n in live[entity]} for entity in SETTINGS}
    staying = users_of(request["declared"]["association"])
    for key in bars.keys() & earlier["association"].keys():
        if key.split("|")[1] not in staying:
            earlier["association"][key].update({name: live["association"][key][name] for name in bars[key]})
    for name, row in earlier["user"].items():
        row["AdminLevel"] = min(row, live["user"][name], key=privilege)["AdminLevel"]
        if not row["DefaultAccount"]:
            del row["DefaultAccount"]
    added: Accounts = {
        entity: {name: {} for name in ahead.get(entity, {}) if is_dropped(entity, name, before)} for entity in SETTINGS
    }
    undoing: AccountsRequest = {**plain_request(cluster, earlier), "named": request["named"]}
    review = reviewed(client, undoing, added)
    ahead[BARRED] = {**review.record_ahead().get(BARRED, {}), **ahead.get(BARRED, {})}
    journal.save_declared(ahead)
    _run(client, [*review.before_verifying, *review.after_verifying])
    warnings = _try_removals(client, _with_live_partitions(client, undoing), added) if review.has_dropped else []
    # The record goes back too, and keeps what the failed change leaves behind for a later run.
    live = read_accounts(client, cluster)
    bars = former_accounts.still_barred(ahead, live)
    left: Accounts = {entity: {name: {} for name in added[entity] if name in live[entity]} for entity in SETTINGS}
    left["association"].update({key: {} for key in bars})
    journal.save_declared(former_accounts.to_remember(baseline["former"], left, bars))
    return warnings


def _apply(client: Client, request: AccountsRequest, review: Review) -> bool:
    journal.save_declared(review.record_ahead())
    if not review.before_verifying:
        return False
    sacctmgr_prompt.run_all(client, review.before_verifying)
    # What is left is run singly, to learn why. It may also have needed a command that came later.
    if left := reviewed(client, request, journal.read_declared()).before_verifying:
        _run(client, left)
        for command in reviewed(client, request, journal.read_declared()).before_verifying:
            raise HostError(f"sacctmgr accepted `{command_text(command)}`, but does not show the change.")
    return True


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
    return named and named - {"/".join(row).lower() for row in _rows(client, "tres", "format=Type,Name")}


def _without_resources(declared: Accounts, unwanted: Collection[str]) -> Accounts:
    """Leaves those resources out of every limit."""

    def rest(entity: str, name: str, text: str) -> str:
        if SETTINGS[entity].get(name) != TRES:
            return text
        return ",".join(item for item in text.split(",") if item.partition("=")[0].strip().lower() not in unwanted)

    return {
        entity: {owner: {name: rest(entity, name, text) for name, text in row.items()} for owner, row in rows.items()}
        for entity, rows in declared.items()
    }


def limits(client: Client) -> Limits:
    """The limits in slurmdbd, and the minutes that slurmctld has counted against them."""
    accounts = read_accounts(client, client.settings(("ClusterName",))["ClusterName"])
    usage: dict[str, dict[str, dict[str, int]]] = {"association": {}, "qos": {}}
    shown = client.ask("scontrol", "show", "assoc_mgr", "flags=assoc,qos")
    for record in re.split(r"\n(?=ClusterName=|QOS=)", shown)[1:]:
        fields = dict(re.findall(r"(\w+)=(\S*)", record))
        amounts = f"{fields.get('GrpTRESMins', '')},wall={fields.get('GrpWall', '')}"
        used = {name: int(minutes) for name, minutes in re.findall(r"([^,=]+)=\w+\((\d+)", amounts) if int(minutes)}
        keys = ("QOS",) if record.startswith("QOS=") else ("Account", "UserName", "Partition")
        if used:
            name = "|".join(fields.get(key, "").partition("(")[0] for key in keys).lower()
            usage["qos" if keys == ("QOS",) else "association"][name] = used
    return {
        "accounts": {
            entity: {name: {key: text for key, text in row.items() if text} for name, row in accounts[entity].items()}
            for entity in usage
        },
        "usage": usage,
    }


def read_accounts(client: Client, cluster: str) -> Accounts:
    """Four calls, however many users there are."""

    def listed(
        entity: str, keys: tuple[str, ...], *conditions: str, extra: tuple[str, ...] = ()
    ) -> dict[str, Settings]:
        names = (*extra, *SETTINGS[entity])
        columns = ",".join((*keys, *("ParentName" if name == "Parent" else name for name in names)))
        rows = _rows(client, entity, *conditions, f"format={columns}")
        return {"|".join(row[: len(keys)]).lower(): dict(zip(names, row[len(keys) :])) for row in rows}

    # Without the last word sacctmgr lists an association's own +high as high, and its -high as nothing.
    own = (f"cluster={cluster}", "WOPLimits", "WithRawQOSLevel")
    associations = listed("association", ("Account", "User", "Partition"), *own, extra=("Parent",))
    accounts = listed("account", ("Account",), "WithCoord", extra=("Coordinators",))
    return {
        "qos": listed("qos", ("Name",)),
        "account": {name: {**row, "Coordinators": row["Coordinators"].lower()} for name, row in accounts.items()},
        "user": listed("user", ("User",)),
        "association": {key: row if key.endswith("||") else {**row, "Parent": ""} for key, row in associations.items()},
    }


def _rows(client: Client, *question: str) -> list[list[str]]:
    shown = client.ask("sacctmgr", "--noheader", "--parsable2", "show", *question)
    return [line.split("|") for line in shown.splitlines()]
