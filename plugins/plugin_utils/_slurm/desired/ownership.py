"""Decides which existing directories and logs we may give an owner and a mode."""

from __future__ import annotations

from ....module_utils._host.files import DIRECTORY
from ....module_utils._slurm.messages import HostSurvey, PathState
from .resources import ManagedPath


def is_foreign(path: ManagedPath, survey: HostSurvey, is_state_directory: bool) -> bool:
    """True unless the collection will create the path, has created it, or it plainly belongs to Slurm."""
    state, record = survey["paths"].get(path.path), survey["record"]
    if state is None:
        return False
    if path.is_fallback:
        return path.path not in record.get("files", ()) and state["digest"] != path.digest
    if not has_right_type(path, state) or path.path in record.get("foreign", ()):
        return True
    # A site that names a fresh mount point as StateSaveLocation has made it for slurmctld, which must write there.
    is_mount_point = is_state_directory and state["is_empty"] and (state["uid"], state["mode"]) == (0, 0o755)
    return not (path.path in record.get("paths", ()) or state["is_slurms"] or is_mount_point)


def has_right_type(path: ManagedPath, state: PathState) -> bool:
    return state["type"] == ("directory" if path.kind == DIRECTORY else "file")
