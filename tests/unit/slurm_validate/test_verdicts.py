"""What the real daemons made of mutations of valid files. `make slurm-verdicts` asks them again."""

import pytest

from tests.judges.slurmctld.cases import (
    NODE_SITE,
    SITES,
    VERSIONS,
    YAML_SITE,
    files_of,
    findings_for,
    recorded,
    site_files,
    we_accept,
)
from tests.judges.slurmctld.compare_node import ENDS, JOB_FAILS, LOGS_AN_ERROR, WORKS, agrees


@pytest.mark.parametrize(("version", "site"), [*((version, None) for version in VERSIONS), (VERSIONS[-1], YAML_SITE)])
def test_our_verdict_is_slurmctlds(version, site, tmp_path):
    cases = recorded(version, site)
    assert len(cases) >= 500
    assert 1 / 3 <= sum(case["accepted"] is False for case in cases) / len(cases) <= 2 / 3
    assert [case for case in cases if we_accept(files_of(case), version, tmp_path) is not case["accepted"]] == []


@pytest.mark.parametrize("version", VERSIONS)
def test_our_findings_fit_what_slurmd_and_a_job_did(version, tmp_path):
    cases = recorded(version, NODE_SITE)
    assert len(cases) >= 1000
    assert {case["outcome"] for case in cases} == {ENDS, JOB_FAILS, LOGS_AN_ERROR, WORKS}
    assert [
        case for case in cases if not agrees(case["outcome"], findings_for(files_of(case), version, tmp_path))
    ] == []


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("site", [*SITES, NODE_SITE])
def test_a_sound_site_has_no_findings_but_its_old_names(site, version, tmp_path):
    codes = {found.code for found in findings_for(site_files(site), version, tmp_path)}
    assert codes == ({"option-deprecated", "option-ignored"} if site == "old" else set())


def test_sound_yaml_files_have_no_findings(tmp_path):
    assert findings_for(site_files(YAML_SITE), VERSIONS[-1], tmp_path) == []
