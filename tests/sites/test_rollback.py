"""A change of authentication or accounting that fails on a whole site is undone."""

import re

import pytest

from lab import images
from tests.sites.generate import AUX, Design
from tests.sites.usage import assert_works

SITE = Design(
    AUX, "", "", "physics", True, (), "a100", False, is_configless=True, auth="munge", scripts=(), topology=""
)
CHANGES = {
    "to-slurm": ("trixie", {}, {"auth": "slurm"}),
    "to-munge": ("trixie", {"auth": "slurm"}, {"auth": "munge"}),
    "accounting-off": ("bookworm", {}, {"database": "", "login": AUX, "account": "", "is_enforced": False}),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_configless_site_with_its_own_database_host_goes_back(new_site, name):
    suite, old, new = CHANGES[name]
    site, design = new_site(f"sites-rollback-{name}"), SITE._replace(**old)
    site.lab.start(images.stocked(suite), design.hosts)
    design.declare(site)
    site.converge()

    design._replace(gpu_type=None, **new).declare(site)
    site.write("group_vars/all/epilog.yml", 'slurm_files: {bad.sh: {setting: Epilog, content: "#!/bin/sh\\nexit 1"}}')
    outcome = site.refuses()
    if consent := re.search(r"slurm_plan_id=[0-9a-f]+", outcome.output):
        outcome = site.refuses("-e", consent[0])
    outcome.says("Epilog error").was_undone()
    assert_works(site, design)
