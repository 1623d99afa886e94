"""What a real slurmctld said about mutations of valid files. `make slurm-verdicts` asks it again."""

import pytest

from tests.judges.slurmctld.cases import (
    SITES,
    VERSIONS,
    YAML_SITE,
    files_of,
    findings_for,
    recorded,
    site_files,
    we_accept,
)


@pytest.mark.parametrize(("version", "of_yaml"), [*((version, False) for version in VERSIONS), (VERSIONS[-1], True)])
def test_our_verdict_is_slurmctlds(version, of_yaml, tmp_path):
    cases = recorded(version, of_yaml)
    assert len(cases) >= 500
    assert 1 / 3 <= sum(case["accepted"] is False for case in cases) / len(cases) <= 2 / 3
    assert [case for case in cases if we_accept(files_of(case), version, tmp_path) is not case["accepted"]] == []


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("site", SITES)
def test_a_sound_site_has_no_findings_but_its_old_names(site, version, tmp_path):
    codes = {found.code for found in findings_for(site_files(site), version, tmp_path)}
    assert codes == ({"option-deprecated", "option-ignored"} if site == "old" else set())


def test_sound_yaml_files_have_no_findings(tmp_path):
    assert findings_for(site_files(YAML_SITE), VERSIONS[-1], tmp_path) == []
