"""A change of authentication that fails on a whole site is undone, in either direction."""

import pytest

from lab import images
from tests.sites.generate import AUX, Design
from tests.sites.usage import assert_works

SITE = Design(AUX, "", "", "physics", True, (), "a100", False, is_configless=True, auth="", scripts=(), topology="")


@pytest.mark.parametrize(("old", "new"), [("munge", "slurm"), ("slurm", "munge")])
def test_a_configless_site_with_its_own_database_host_goes_back(new_site, old, new):
    site, design = new_site(f"sites-rollback-{old}"), SITE._replace(auth=old)
    site.lab.start(images.stocked("trixie"), design.hosts)
    design.declare(site)
    site.converge()

    design._replace(auth=new, gpu_type=None).declare(site)
    site.write("group_vars/all/epilog.yml", 'slurm_files: {bad.sh: {setting: Epilog, content: "#!/bin/sh\\nexit 1"}}')
    site.refuses().says("Epilog error").was_undone()
    assert_works(site, design)
