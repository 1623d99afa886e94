"""The text of a host's files, as far as it may leave the host, so that a plan can show what it would replace."""

from __future__ import annotations

import re
import stat
from collections.abc import Collection
from pathlib import Path

from ...conf.redaction import shown_script, without_passwords
from ...conf.syntax import read_text, with_includes
from . import password

SHARED_FILES = ("slurm.conf", "cgroup.conf", "gres.conf", "topology.conf", "topology.yaml")
MOST_BYTES = 256 << 10
_SETTING = re.compile(r'(?m)^[ \t]*\w+[ \t]*=[ \t]*(?:"[^"\n]*"|(?:\\\S|[^\s#])*)')


def shown_text(name: str, secret: Collection[str]) -> str:
    """Empty for a file that is private, large or binary, or one of those that came from a vault."""
    path = Path(name)
    if path.name in SHARED_FILES:
        return without_passwords(read_text(path))
    if path.name == password.FILE_NAME:
        # The file is private, and so is what its comments say.
        return without_passwords("\n".join(_SETTING.findall(with_includes(path))))
    status = path.stat()
    is_shown = status.st_mode & stat.S_IROTH and status.st_size <= MOST_BYTES and name not in secret
    return shown_script(read_text(path)) if is_shown else ""
