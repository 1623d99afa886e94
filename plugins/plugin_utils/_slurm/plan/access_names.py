"""Checks the accounts, QOS, partitions and Unix groups that one setting names and another must define."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ....module_utils._findings import Finding, did_you_mean, error, warning
from ....module_utils._slurm.accounts.former_accounts import subject
from ....module_utils._slurm.accounts.settings import default_qos, effective_qos
from ....module_utils._slurm.conf.meaning import Meaning, enforced
from ....module_utils._slurm.conf.values import split
from ....module_utils._slurm.protocol.surveys import Accounts, MaybeNames
from ....module_utils._slurm.software.versions import V23_11, V25_11
from ....module_utils._wording import grouped, some
from ..access import releases
from ..access.verdict import Origin
from ..model.access import source_of
from ..model.model import Model

# For each setting of a partition, what it names.
NAMING = {"QOS": "qos", "AllowQos": "qos", "DenyQos": "qos", "AllowAccounts": "account", "DenyAccounts": "account"}
_BUILT_IN = {"qos": "normal", "account": "root"}
_NOUNS = {"qos": ("QOS", "slurm_qos"), "account": ("account", "slurm_accounts")}


class _Effect(NamedTuple):
    text: str
    is_fatal: bool = False
    admits_more: bool = False


def reference_findings(
    model: Model, files: Meaning, in_database: Mapping[str, Collection[str]], old: Meaning | None, is_live: bool
) -> Iterator[Finding]:
    """`in_database` has the names of its accounts and QOS, and is empty where it was not read."""
    if model.uses_slurmdbd and (in_database or model.accounts):
        yield from _of_partitions(model, files, in_database, old, is_live)
        yield from _of_associations(model, files)
        yield from _of_relative_qos(model, files)


def _of_partitions(
    model: Model, files: Meaning, in_database: Mapping[str, Collection[str]], old: Meaning | None, is_live: bool
) -> Iterator[Finding]:
    known = {
        entity: {name, *in_database.get(entity, ()), *model.accounts.get(entity, ())}
        for entity, name in _BUILT_IN.items()
    }
    for origin in _naming(files):
        entity, names = NAMING[origin.name], split(origin.value.lower())
        unknown = [name for name in names if name not in known[entity]]
        if not unknown:
            continue
        source, effect = source_of(model, origin), _effect(model, origin.name, is_all=unknown == names)
        hint = next(filter(None, (did_you_mean(name, sorted(known[entity])) for name in unknown)), "")
        is_new = not set(unknown) <= _names_before(old, origin)
        # A site that adds its accounts by hand can do so only once the cluster is up.
        is_filled = len(known[entity]) > 1
        # A Deny list lets nobody in by keeping an account that has since been deleted.
        is_stale = origin.name.startswith("Deny") and not hint and not is_new
        is_grave = effect.is_fatal or (effect.admits_more and is_filled and not is_stale)
        # A run that cannot read the database brings in no name that it cannot check.
        is_error = is_grave and bool(in_database or (is_live and is_new and is_filled))
        noun, variable = _NOUNS[entity]
        lacking = (
            f"neither {variable} nor the database has. So"
            if in_database
            else f"{variable} lacks. Unless it was made by hand,"
        )
        message = (
            f"{origin.name} of the partition {origin.holder} names the {noun} {some(unknown)}, which {lacking} "
            f"{effect.text}. Declare it, or take it off the partition.{'' if source.is_secret else hint}"
        )
        yield (
            error("accounts-invalid", message, source.place)
            if is_error
            else warning("name-unknown", message, source.place)
        )


def names_anything(files: Meaning) -> bool:
    return any(_naming(files))


def _naming(files: Meaning) -> Iterator[Origin]:
    for name, partition in files.partitions.items():
        own = partition.settings
        # Slurm ignores a Deny list beside an Allow list.
        keys = (key for key in NAMING if own.get(key) and not (key[:4] == "Deny" and f"Allow{key[4:]}" in own))
        yield from (Origin("partition", name, key, own[key]) for key in keys)


def _names_before(old: Meaning | None, origin: Origin) -> set[str]:
    partition = old and old.partitions.get(origin.holder)
    return set(split(partition.settings.get(origin.name, "").lower())) if partition else set()


def _effect(model: Model, key: str, is_all: bool) -> _Effect:
    version, words = model.facts.version, enforced(model.setting("AccountingStorageEnforce"))
    if (NAMING[key] == "qos" and version >= V25_11) or (key == "QOS" and "qos" in words):
        return _Effect("slurmctld does not start with it", is_fatal=True)
    if key == "QOS":
        return _Effect("the partition has none of its limits", admits_more=True)
    if key.startswith("Deny"):
        return _Effect("it keeps nobody out", admits_more=True)
    if key == "AllowAccounts" and is_all and releases.ACCOUNT_LISTS_FOLLOW_THE_TREE.covers(version):
        return _Effect("Slurm drops the name, and admits everybody", admits_more=True)
    return _Effect("nobody can use the partition" if is_all else "it lets nobody in")


def group_findings(model: Model, files: Meaning, members: Mapping[str, MaybeNames], host: str) -> Iterator[Finding]:
    for name, partition in files.partitions.items():
        origin = Origin("partition", name, "AllowGroups", partition.settings.get("AllowGroups", ""))
        if unknown := [group for group in split(origin.value) if members.get(group, ()) is None]:
            message = (
                f"AllowGroups of the partition {name} names {some(unknown)}, which {host} does not resolve as a Unix "
                "group, so it lets nobody in. Correct the name, or create the group."
            )
            yield warning("name-unknown", message, source_of(model, origin).place)


def _of_associations(model: Model, files: Meaning) -> Iterator[Finding]:
    """sacctmgr takes any word for a partition."""
    known = {"", *map(str.lower, files.partitions)}
    keys = (key.split("|") for key in model.accounts.get("association", ()))
    for partition, own in grouped((key[2], key) for key in keys if key[2] not in known).items():
        message = (
            f"slurm_users gives {some(dict.fromkeys(user for __, user, __ in own))} an association in the partition "
            f"{partition}, which the cluster lacks, so it and its limits apply to no job."
            f"{did_you_mean(partition, files.partitions)}"
        )
        place = source_of(model, Origin("association", "|".join(own[0]), "Partition", partition)).place
        yield warning("name-unknown", message, place)


def _of_relative_qos(model: Model, files: Meaning) -> Iterator[Finding]:
    by_qos = grouped((each.settings.get("QOS", "").lower(), name) for name, each in files.partitions.items())
    for qos, partitions in by_qos.items():
        flags = split(model.accounts.get("qos", {}).get(qos, {}).get("Flags", "").lower())
        if len(partitions) > 1 and "relative" in flags:
            message = (
                f"The QOS {qos} has the flag Relative, and is the QOS of the partitions {some(partitions)}. "
                "slurmctld does not start with that. Give each partition a QOS of its own."
            )
            place = source_of(model, Origin("partition", partitions[1], "QOS", qos)).place
            yield error("accounts-invalid", message, place)


def default_qos_findings(model: Model, before: Accounts, after: Accounts, is_whole: bool) -> Iterator[Finding]:
    """Without `is_whole` the database may have more: a list that was made by hand, or the very same rows already."""
    rows, earlier = after.get("association", {}), before.get("association", {})
    had = _without_their_default(earlier)
    faults = [key for key in _without_their_default(rows) if key not in had]
    for qos, keys in grouped((default_qos(key, rows), key) for key in faults).items():
        name = "DefaultQOS" if rows[keys[0]].get("DefaultQOS") else "QOS"
        place = source_of(model, Origin("association", keys[0], name, "")).place
        message = (
            f"DefaultQOS={qos} holds for {some(subject('association', key) for key in keys)}, whose list of QOS "
            "lacks it. slurmdbd refuses such a change, and no job gets such a default. Add it to QOS there, or choose "
            "another DefaultQOS."
        )
        # Earlier releases check only the associations that are modified, and not those that are added.
        is_refused = is_whole and (model.facts.version >= V23_11 or any(key in earlier for key in keys))
        yield (error if is_refused else warning)("accounts-invalid", message, place)


def _without_their_default(rows: Mapping[str, Mapping[str, str]]) -> dict[str, None]:
    """An association that sets neither is as its parent is."""
    keys = (key for key, row in rows.items() if row.get("QOS") or row.get("DefaultQOS"))
    return {key: None for key in keys if default_qos(key, rows) not in ("", "-1", *effective_qos(key, rows))}
