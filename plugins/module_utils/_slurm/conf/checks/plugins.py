"""Plugin names. One that Slurm does not ship may be the site's own, so only slips and removed ones are errors."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...._findings import Finding
from .. import options
from ..codes import finding, shown
from ..config import Setting
from ..tables.plugins import BARE_WORDS, FAMILIES, SUCCESSORS, Family, means_no_plugin
from ..values import split
from .context import Context

# A site's variant of one of Slurm's plugins: backfill2, cons_tres_site.
_VARIANT_ENDING = re.compile(r"[0-9]+|_.+")


def check(site: Context) -> Iterator[Finding]:
    for section, option, setting in site.in_force(FAMILIES):
        family = FAMILIES[section, option.name]
        for written in split(setting.value) if option.is_list else [setting.value]:
            if problem := _judge(site, family, options.read_as(setting.key, written)):
                yield _report(site, family, setting, written, *problem)


def _judge(site: Context, family: Family, written: str) -> tuple[str, str] | None:
    """The code and the rest of the sentence, if anything is wrong."""
    if means_no_plugin(family.prefix, written, site.version):
        return None
    prefix, slash, name = written.rpartition("/")
    has_prefix = prefix == family.prefix
    may_be_bare = site.holds(family.bare_in) or f"{family.prefix}/{name}" in BARE_WORDS
    well_formed = has_prefix or (not slash and may_be_bare)
    span = family.names.get(name)
    if span and well_formed:
        if site.holds(span):
            return None
        successor = SUCCESSORS.get(f"{family.prefix}/{name}")
        return "plugin-unavailable", f"{site.out_of_span(span)}. Use {successor or 'another'}."
    likely = site.likely(name, family.names, cutoff=0.8)
    suggestion = ""
    if likely:
        meant = f"{family.prefix}/{likely}"
        suggestion = f" Did you mean {meant if site.holds(family.names[likely]) else SUCCESSORS.get(meant, meant)}?"
    if site.is_beyond_tables or (well_formed and (not likely or family.often_custom or _is_variant(name, likely))):
        return "plugin-unknown", f"is not one of Slurm's own plugins, so make sure that it is installed.{suggestion}"
    return "plugin-misspelt", f"is not the name of a plugin.{suggestion or f' Write {family.prefix}/ and its name.'}"


def _is_variant(name: str, original: str) -> bool:
    return (
        name.startswith(original)
        and not name.removeprefix(original[:-1]).isdigit()
        and _VARIANT_ENDING.fullmatch(name, len(original)) is not None
    )


def _report(site: Context, family: Family, setting: Setting, written: str, code: str, rest: str) -> Finding:
    message = f"{setting.key}={shown(written)} {rest}"
    if code != "plugin-unknown" and not site.holds(family.loaded_in):
        return finding("plugin-fails-later", f"{message} slurmctld would start, but jobs may fail.", setting.place)
    return finding(code, message, setting.place)
