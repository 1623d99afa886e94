"""Compares an inventory with a folder that render wrote earlier."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Optional, TypedDict, cast

from ...module_utils._host import storage
from ...module_utils._host.commands import HostError
from ...module_utils._slurm.hostlist import HostlistError
from ...module_utils._yarn.hadoop.names import FILE as YARN_FILE
from .._ansible.ansible_internals import vault_passwords
from .._ansible.encryption import decrypt_with_all, encrypt_for_all
from .._inventory.options import DEFAULT_NAME
from .._inventory.run import Run
from .._slurm.desired.cluster import DesiredCluster
from .._slurm.operations import diff as slurm_diff
from .._slurm.operations import offline as slurm
from .._slurm.plan.summary import model_title
from .._yarn import offline as yarn
from .._yarn.model import Model as YarnModel
from .changes import RISKS, ClusterDiff

OUTLINE_FILE = "batchyard.json"
_SLURM_FILES = ("slurm.conf", "cgroup.conf", "gres.conf", "topology.conf", "topology.yaml", "slurmdbd.conf")
_ENCRYPTED_FORMAT = 2
_MAX_BYTES = 256 << 20
_NO_OUTLINE = f"Accounts and hosts were not compared, because the earlier rendering has no {OUTLINE_FILE}."
_REMOVED = "the inventory no longer has this cluster, and no run touches it"
_NO_QUEUES = "the inventory no longer declares its queues, and no run touches them"

# The text of a file of the earlier rendering, or None where it has no such file.
_Reader = Callable[[Path], Optional[str]]


class Outline(TypedDict):
    """batchyard.json. By each cluster's name in the inventory, what its files do not say."""

    slurm: dict[str, slurm_diff.ClusterOutline]
    yarn: list[str]


class _Vaulted(TypedDict):
    """What batchyard.json holds, encrypted, where settings come from a vault and the files beside it lack them."""

    outline: Outline
    # By its path in the rendering, each file that is compared.
    files: dict[str, str]
    # The settings that came from a vault.
    names: list[list[str]]


class _Envelope(TypedDict):
    # A _Vaulted in base64, and with how many vault passwords it is encrypted.
    encrypted: str
    passwords: int


class UnusableBase(Exception):
    """Its text is a whole message."""


def outline_of(slurms: Sequence[DesiredCluster], yarns: Sequence[YarnModel]) -> Outline:
    return {
        "slurm": {each.model.cluster.name: slurm_diff.outline(each) for each in slurms},
        "yarn": [model.name for model in yarns],
    }


def outline_text(run: Run, outline: Outline, slurms: Sequence[DesiredCluster], yarns: Sequence[YarnModel]) -> str:
    """diff needs the earlier values to tell what a change takes, and whoever runs it has the vaults' passwords."""
    stored: Outline | _Envelope = outline
    if names := run.secrets.names():
        files = {
            **_by_path({each.model.cluster.name: slurm.compared_files(each.model) for each in slurms}),
            **_by_path({model.name: yarn.compared_files(model) for model in yarns}),
        }
        vaulted: _Vaulted = {"outline": outline, "files": files, "names": names}
        content, count = encrypt_for_all(vault_passwords(run.loader), json.dumps(vaulted).encode())
        stored = {"encrypted": base64.b64encode(content).decode(), "passwords": count}
    return f"{storage.encoded(stored, _ENCRYPTED_FORMAT if names else storage.FORMAT).decode()}\n"


def _by_path(clusters: dict[str, dict[str, str]]) -> dict[str, str]:
    return {
        f"{cluster}/{name}" if len(clusters) > 1 else name: text
        for cluster, files in clusters.items()
        for name, text in files.items()
    }


def diffs(
    run: Run, base: Path, slurms: Sequence[DesiredCluster], yarns: Sequence[YarnModel], new: Outline
) -> list[ClusterDiff]:
    """Raises UnusableBase."""
    old, vaulted = _read_outline(run, base)
    run.secrets.add_earlier(vaulted["names"] if vaulted else ())

    def text_of(path: Path) -> str | None:
        if vaulted:
            return vaulted["files"].get(str(path.relative_to(base)))
        return _text(path) if path.exists() else None

    slurm_homes = _homes(base, "slurm.conf", list(old["slurm"]) if old else None, list(new["slurm"]))
    yarn_homes = _homes(base, YARN_FILE, old["yarn"] if old else None, new["yarn"])
    if not old and not slurm_homes and not yarn_homes:
        raise UnusableBase(
            f"diff_base: {base} is not a folder that render has written. Render the earlier commit there."
        )
    try:
        found = [*_of_slurm(slurm_homes, slurms, old, new, text_of), *_of_yarn(yarn_homes, yarns, text_of)]
    except (HostlistError, KeyError, ValueError):
        raise UnusableBase(f"diff_base: {base / OUTLINE_FILE} is damaged. Render the earlier commit again.") from None
    hide = run.secrets.hide
    return [ClusterDiff(hide(each.title), list(map(hide, each.lines)), each.note) for each in found]


def diff_text(found: Sequence[ClusterDiff]) -> str:
    lines = []
    for review in found:
        lines += [f"Plan for {review.title}:" if review.lines else f"No change for {review.title}."]
        lines += [f"  {line}" for line in (*review.lines, *filter(None, [review.note]))]
    return "\n".join(lines)


def markdown(found: Sequence[ClusterDiff]) -> str:
    """The inventory's own text stays inside a fence that it cannot end."""
    text = diff_text(found)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    risks = "\n".join(f"{each.title}: {line}" for each in found for line in each.risks)
    warning = f"**{RISKS}:**\n\n{fence}text\n{risks}\n{fence}\n\nThe whole plan:\n\n" if risks else ""
    return f"### What this change does to the clusters\n\n{warning}{fence}text\n{text}\n{fence}\n"


def _of_slurm(
    homes: dict[str, Path], clusters: Sequence[DesiredCluster], old: Outline | None, new: Outline, text_of: _Reader
) -> Iterator[ClusterDiff]:
    for desired in clusters:
        model = desired.model
        if (home := homes.pop(model.cluster.name, None)) is None:
            yield ClusterDiff(model_title(model), ["a new cluster"])
            continue
        before, after = old and _outline_in(old, model.cluster.name), new["slurm"][model.cluster.name]
        names = [name for name in _SLURM_FILES if (name in before["files"] if before else (home / name).exists())]
        now = slurm.compared_files(model)
        # Without an outline, a topology.yaml counts as rendered only if the inventory still renders one.
        names = [name for name in names if before or name != "topology.yaml" or name in now]
        # _text says what is wrong with a file that is missing.
        files = {name: text_of(home / name) or _text(home / name) for name in names}
        lines = slurm_diff.diff_lines(desired, after, now, before, files)
        yield ClusterDiff(model_title(model), lines, "" if before else _NO_OUTLINE)
    yield from (ClusterDiff(f"{name} (Slurm)", [_REMOVED]) for name in homes)


def _of_yarn(homes: dict[str, Path], models: Sequence[YarnModel], text_of: _Reader) -> Iterator[ClusterDiff]:
    for model in models:
        home, text = homes.pop(model.name, None), yarn.compared_files(model).get(YARN_FILE)
        title = f"{model.name} (Hadoop {model.hadoop.version})"
        earlier = text_of(home / YARN_FILE) if home else None
        if text and earlier is not None:
            yield ClusterDiff(title, yarn.diff_lines(model, earlier, text))
        elif text:
            yield ClusterDiff(title, ["replace the queues, which the earlier inventory did not declare"])
        elif earlier is not None:
            yield ClusterDiff(title, [_NO_QUEUES])
    yield from (ClusterDiff(f"{name} (YARN)", [_REMOVED]) for name in homes)


def _outline_in(old: Outline, name: str) -> slurm_diff.ClusterOutline:
    return old["slurm"][name] if name in old["slurm"] else next(iter(old["slurm"].values()))


def _homes(base: Path, file: str, old: list[str] | None, new: list[str]) -> dict[str, Path]:
    """By cluster, its folder. A scheduler's only cluster lies in the base itself, and may have been renamed."""
    if old is None:
        inner = sorted(path.parent.name for path in base.glob(f"*/{file}"))
        old = inner if len(inner) > 1 else (new[:1] or [DEFAULT_NAME]) if (base / file).exists() else []
    if len(old) == 1:
        return {new[0] if len(new) == 1 else old[0]: base}
    return {name: base / name for name in old}


def _read_outline(run: Run, base: Path) -> tuple[Outline | None, _Vaulted | None]:
    path = base / OUTLINE_FILE
    if not path.exists():
        return None, None
    shapes: dict[int, type[Any]] = {storage.FORMAT: Outline, _ENCRYPTED_FORMAT: _Envelope}
    try:
        outline = storage.decoded(_text(path), shapes, path, "Render the earlier commit again.")
    except HostError as fault:
        raise UnusableBase(f"diff_base: {fault}") from None
    if "encrypted" not in outline:
        return cast(Outline, outline), None
    try:
        content = base64.b64decode(outline["encrypted"])
        vaulted: _Vaulted = json.loads(decrypt_with_all(vault_passwords(run.loader), content, outline["passwords"]))
    except ValueError:
        raise UnusableBase(
            f"diff_base: {path} holds vaulted settings, and cannot be decrypted. Give every vault password with "
            "which it was rendered, or render the earlier commit again."
        ) from None
    return vaulted["outline"], vaulted


def _text(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > _MAX_BYTES:
            raise UnusableBase(f"diff_base: {path} is missing, or over {_MAX_BYTES >> 20} MiB. Render it again.")
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as failure:
        cause = getattr(failure, "strerror", "it is not UTF-8 text")
        raise UnusableBase(f"diff_base: {path} cannot be read: {cause}. Render it again.") from None
