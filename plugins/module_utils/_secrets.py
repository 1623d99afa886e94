"""How a password is recognised, wherever one must stay out of a message, a page or a file."""

from __future__ import annotations

import re

HIDDEN = "(hidden)"

# These two are parts of patterns that ignore letter case.
PASSWORD_WORD = r"(?:(?<!by)pass(?:wo?r?d)?|secret|token)"
SLURM_PASSWORD_KEY = r"\w+pass"

# The name of a setting whose whole value is one.
PASSWORD = re.compile(rf"(?:{PASSWORD_WORD}|(?:access|secret)\.key)$", re.IGNORECASE)
# One among other parameters, or in a URL. The group is its name, where it has one.
PASSWORD_IN_VALUE = re.compile(rf"({PASSWORD_WORD}\s*=\s*)[^,&\s]+|(?<=://)[^/@\s]+(?=@)", re.IGNORECASE)
