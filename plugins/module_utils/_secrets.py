"""How a password is recognised, wherever one must stay out of a message, a page or a file."""

from __future__ import annotations

import re

HIDDEN = "(hidden)"

# These two are parts of patterns that ignore letter case.
PASSWORD_WORD = r"(?:(?<!by)pass(?:wo?r?d)?|secret|token)"
SLURM_PASSWORD_KEY = r"\w+pass"

_KEY_WORD = r"(?:access|account|api|munge|private|secret)[._-]?key"
_CLEAR_WORD = rf"(?:passw(?:or)?d|passphrase|secret|credentials?|zk[.-]auth|{_KEY_WORD})"
# The scheduler's names hold those of queues and users, so there only the end counts.
_NAME = re.compile(rf"(?:{PASSWORD_WORD}|{_CLEAR_WORD})$|^(?!yarn\.scheduler\.|root\.).*{_CLEAR_WORD}", re.IGNORECASE)
_IN_VALUE = re.compile(
    # A URL's user and password, which may hold a raw @ or /. A colon, digits and a slash are a port and a path.
    r"(?<=://)(?:[^/\s]{1,999}|[^/:@\s\[]{0,255}:(?!\d+[/,])\S{1,999}?[^/\s]{0,255})(?=@)"
    # A parameter of a URL's query ends at &, and one of a list only at a comma.
    rf"|([?&][\w.-]{{0,99}}{PASSWORD_WORD}=)[^,&]+"
    rf"|({PASSWORD_WORD}\s*=\s*)[^,]+",
    re.IGNORECASE,
)
# Wider, for files of any syntax, where a false alarm only leaves a file where it is.
_IN_FILE = re.compile(r"(?<!by)pass(?:wo?r?d)?\b[\"']?\s*[=:]|(?:secret|token|key)\w*[\"']?\s*=|://[^/\s]+@", re.I)
_CREDENTIAL = re.compile(r"PRIVATE KEY-----|\bBearer\s+[\w.-]{16}|hooks\.slack\.com/services/")


def is_named_like_password(name: str) -> bool:
    """Whether the whole value of a variable, a setting or a Hadoop property of this name is one."""
    return bool(_NAME.search(name))


def line_with_secret(text: str) -> int | None:
    """The number of a line of a script or another file that seems to hold one."""
    found = _IN_FILE.search(text) or _CREDENTIAL.search(text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def has_password(value: str) -> bool:
    """Whether one setting's value holds a password among other parameters, or in a URL."""
    return bool(_IN_VALUE.search(value))


def hidden_in_value(value: str) -> str:
    """One setting's value without such passwords. Hiding them twice changes nothing more."""
    return _IN_VALUE.sub(rf"\1\2{HIDDEN}", value)
