"""A site's own files from slurm_files, as render may write them."""

from __future__ import annotations

import re

from ....module_utils._slurm import options
from ....module_utils._slurm.redaction import without_password_settings, without_passwords

# Each line that is no comment, blank or continuation. The group is its key, where it starts with one.
_LINE = re.compile(r"^(?<!\\\n)[ \t]*(?:(\w+)[ \t]*=|[^#\s])", re.MULTILINE)
# The keys of acct_gather.conf, which the tables do not have.
_GATHER_KEY = re.compile(r"(?:Profile(?:InfluxDB|HDF5)|Energy(?:IPMI|XCC)|Infiniband|Sysfs)\w+", re.IGNORECASE)


def site_file_without_passwords(content: bytes) -> bytes:
    """Text in any encoding keeps its other bytes. A binary file stays whole, because any edit would break it."""
    if b"\0" in content:
        return content
    text = content.decode(errors="surrogateescape")
    # `token=$1` in a script is code.
    hidden = without_passwords(text) if _is_slurm_file(text) else without_password_settings(text)
    return hidden.encode(errors="surrogateescape")


def _is_slurm_file(text: str) -> bool:
    """Most lines are enough, so that a file with a mistake or a newer key in it still counts."""
    if text.startswith("#!"):
        return False
    keys = _LINE.findall(text)
    return 2 * sum(map(_is_slurm_key, keys)) > len(keys)


def _is_slurm_key(key: str) -> bool:
    return any(options.find(section, key) for section in options.SECTIONS) or bool(_GATHER_KEY.fullmatch(key))
