"""Adopts and renders each site in a folder, and asks a real slurmctld whether it sees any difference.

A site is a *.conf file, or a folder with a slurm.conf. adopt gets the whole of it. The daemon runs without a network,
and gets both versions without the lines that need the site's own hosts, paths, users and database. The
authentication lines stay, and both versions get only the keys that the original names.
"""

import argparse
import re
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

from tests.judges.slurmctld.cases import VERSIONS
from tests.judges.slurmctld.corpus import SITE_BOUND, without_its_site
from tests.judges.slurmctld.real import RealSlurm, reason
from tests.playbooks import Inventory

SHOW = """
slurmctld -D >/dev/null 2>&1 &
until scontrol ping 2>/dev/null | grep -q UP; do sleep 0.05; done
scontrol show config; scontrol --all --future --oneliner show nodes; scontrol --all --oneliner show partitions
echo shown
"""
VOLATILE = re.compile(r"^(Configuration data as of|BOOT_TIME|HASH_VAL).*|\d{4}-\d\d-\d\dT[\d:]{8}", re.MULTILINE)


def keys_of(folder):
    """By path, the key files that the site's controller must have had."""
    text = (folder / "slurm.conf").read_text()
    paths = re.findall(r"^[^#\n]*jwt_key=([^,\s]+)", text, re.MULTILINE)
    if re.search(r"^[^#\n]*auth/jwt", text, re.MULTILINE) and not paths:
        paths.append("/var/spool/slurmctld/jwt_hs256.key")
    if re.search(r"^[^#\n]*auth/slurm", text, re.MULTILINE):
        paths.append("slurm.key")
    return {path: secrets.token_hex(32) for path in paths}


def files_in(folder, keys):
    files = {path.name: path.read_text() for path in folder.glob("*.conf") if path.name != "slurmdbd.conf"}
    return {**files, **keys, "slurm.conf": without_its_site(files["slurm.conf"])}


def seen_by(slurm, folder, keys):
    """What the daemon says of its settings, nodes and partitions; None where it refuses the files."""
    files = files_in(folder, keys)
    if not slurm.ask(files)["accepted"]:
        return None
    shown = slurm.ask(files, ["sh", "-c", SHOW])["log"]
    assert shown.endswith("shown\n"), shown
    return VOLATILE.sub("", shown).splitlines()


def outcome(slurm, version, site, work):
    """One word, and what there is to say beyond it."""
    original = work / "original"
    if site.is_dir():
        shutil.copytree(site, original)
    else:
        original.mkdir()
        shutil.copyfile(site, original / "slurm.conf")
    keys = keys_of(original)
    before = seen_by(slurm, original, keys)
    arguments = f"adopt_src={original}/slurm.conf adopt_dest={work}/inventory slurm_version={version}"
    adopted = Inventory(work / "none").play("adopt", "-e", arguments)
    if before is None and not adopted.ok:
        return "refused-by-both", ""
    if not adopted.ok:
        errors = set(re.findall(r"(?:slurm\.conf:(\d+))?: error: .*?\[([a-z-]+)\]", adopted.text))
        lines = (original / "slurm.conf").read_text().splitlines()
        # Such as an Include of a file that the copy lacks.
        is_unseen = errors and all(line and SITE_BOUND.match(lines[int(line) - 1]) for line, _ in errors)
        detail = ", ".join(f"line {line or '?'}: {code}" for line, code in sorted(errors))
        return "refused-in-a-line-left-out" if is_unseen else "refused", detail
    passwords = [f"{variable}=x" for variable in set(re.findall(r"--stdin-name (\w+)", adopted.text))]
    Inventory(work / "inventory").succeeds("render", "-e", " ".join([f"render_dir={work}/rendered", *passwords]))
    after = seen_by(slurm, work / "rendered", keys)
    if before is None:
        return ("mended", "") if after else ("adopted-and-fatal", reason(slurm.ask(files_in(work / "rendered", keys))))
    if after != before:
        return "differs", "\n".join(["", *sorted(set(before) ^ set(after or ["slurmctld refuses it"]))])
    return "same", f"{len(before)} lines"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--version", choices=VERSIONS)
    asked = parser.parse_args()
    sites = sorted([*asked.folder.glob("*.conf"), *(path.parent for path in asked.folder.glob("*/slurm.conf"))])
    if not sites:
        parser.error("the folder has no *.conf, and no folder with a slurm.conf")
    failed = False
    for version in [asked.version] if asked.version else VERSIONS:
        words = []
        with RealSlurm(version) as slurm:
            for site in sites:
                with tempfile.TemporaryDirectory() as work:
                    word, detail = outcome(slurm, version, site, Path(work))
                print(f"{site.name}\t{version}\t{word}\t{detail}", flush=True)
                words.append(word)
        print(f"Slurm {version}:", ", ".join(f"{words.count(word)} {word}" for word in sorted(set(words))))
        failed = failed or "same" not in words or not {"differs", "refused", "adopted-and-fatal"}.isdisjoint(words)
    sys.exit(failed)


if __name__ == "__main__":
    main()
