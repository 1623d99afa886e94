"""Each generated site is installed in one run, and is also reached from the site before it in one run.

SITES_SEED and SITES_COUNT choose the sites, and LAB_SUITE the release. The runs' output goes to .lab/sites.
"""

import os
import re

import pytest

from lab import images
from tests.playbooks import ROOT
from tests.sites.generate import draw
from tests.sites.usage import assert_works

SUITE = os.environ.get("LAB_SUITE", "trixie")
SEED, COUNT = int(os.environ.get("SITES_SEED", "1")), int(os.environ.get("SITES_COUNT", "10"))
# One more, so that each of the sites has one before it.
DESIGNS = draw(SEED, COUNT + 1, images.SLURM_VERSIONS[SUITE])


@pytest.mark.parametrize("number", range(COUNT + 1))
def test_a_site_is_installed_and_then_becomes_the_next(new_site, number):
    site, design = new_site(f"sites-{SUITE}-{SEED}-{number}"), DESIGNS[number]
    log = ROOT / ".lab" / "sites" / f"{SUITE}-{SEED}-{number}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text("")

    def play(*args):
        outcome = site.play("site.yml", *args)
        with log.open("a") as stream:
            print(f"==== {design} {args}", outcome.output, sep="\n", file=stream)
        return outcome

    def converge(*args):
        outcome = play(*args)
        assert outcome.ok, f"{design}\n{outcome.output}"
        return outcome

    site.lab.start(images.bare(SUITE), design.hosts)
    design.declare(site)
    converge()
    assert_works(site, design)
    assert converge().changed == 0
    if number == COUNT:
        return

    former, design = design, DESIGNS[number + 1]
    if new := [host for host in design.hosts if host not in former.hosts]:
        site.add_hosts("ctl", *new)
    design.declare(site, [host for host in former.hosts if host not in design.hosts])
    # No job outlives a change of authentication.
    job = former.auth == design.auth and site.run_job("ctl", "-w n1", seconds=36000)
    consent = ()
    if (former.database and not design.database) or (former.is_enforced and not design.is_enforced):
        refusal = play()
        assert not refusal.ok and not refusal.changed, refusal.output
        consent = "-e", re.search(r"slurm_plan_id=[0-9a-f]+", refusal.output)[0]
    converge(*consent)
    assert_works(site, design)
    assert converge().changed == 0
    site.succeeds("doctor")
    if job:
        assert site.job_state("ctl", job) == "RUNNING"
        assert site.works("n1", "pgrep -f '^sleep 36000'")
