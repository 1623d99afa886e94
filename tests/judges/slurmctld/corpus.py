"""Compares our verdict with a real slurmctld's on each *.conf in a folder of other sites' files.

Both judge the same text: the file without what needs its own site's hosts, paths, users, keys and database.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from .cases import VERSIONS, we_accept
from .compare import disagreement
from .real import HOSTNAME, RealSlurm

SITE_BOUND = re.compile(
    r"""^\s*(Include\s|(SlurmctldHost|SlurmctldAddr|Control(Machine|Addr)|Backup(Controller|Addr)
    |Slurmd?User|StateSaveLocation|PluginDir|\w*(Log|Pid)File|SlurmSchedLogLevel|(Prolog|Epilog)Slurmctld
    |AccountingStorage(Type|TRES|Enforce|ExternalHost)|JobComp\w+|JobSubmitPlugins|TopologyPlugin
    )\s*=).*""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
AUTHENTICATION = re.compile(r"^\s*(Auth\w+|CredType)\s*=.*", re.IGNORECASE | re.MULTILINE)
# Without the database, only the built-in resources can have weights.
UNTRACKED_WEIGHT = re.compile(r",?(gres|license)/[\w:.-]+=[\w.]+", re.IGNORECASE)


def without_its_site(text):
    text = UNTRACKED_WEIGHT.sub(",cpu=1", SITE_BOUND.sub("", text))
    return f"{text}\nSlurmctldHost={HOSTNAME}\nStateSaveLocation=/var/spool/slurmctld\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.glob("*.conf"))
    if not paths:
        parser.error("the folder has no *.conf files")
    failed = False
    for version in VERSIONS:
        accepted = disagreements = 0
        with RealSlurm(version) as slurm, tempfile.TemporaryDirectory() as folder:
            for path in paths:
                whole = path.read_text(errors="replace")
                files = {"slurm.conf": without_its_site(AUTHENTICATION.sub("", whole))}
                answer = slurm.ask(files)
                problem = disagreement(answer, files, version, Path(folder))
                uncut = "accept" if we_accept({"slurm.conf": whole}, version, Path(folder)) else "refuse"
                verdict = "accepts" if answer["accepted"] else "refuses"
                print(f"{path.name}\t{version}\tslurmctld {verdict}\tuncut, we {uncut}\t{problem or 'agreed'}")
                accepted += bool(answer["accepted"])
                disagreements += bool(problem)
        print(f"Slurm {version}: {len(paths)} files, {accepted} accepted, {disagreements} disagreements")
        failed = failed or disagreements > 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
