"""The validator against the answers that real Hadoop gave."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.codes import ERRORS
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import VERSIONS

from tests.judges.hadoop import recorded
from tests.judges.hadoop.agree import loads, same_share, validate
from tests.judges.hadoop.generate import generate


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    found = {version: [] for version in VERSIONS}
    for version in VERSIONS:
        for record in recorded.read(version):
            case = generate(version, record.name)
            assert recorded.checksum(case) == record.checksum, "The generator has changed. Run: make yarn-record"
            found[version].append((record, validate(version, case, folder)))
    return found


@pytest.mark.parametrize("version", VERSIONS)
def test_verdicts_are_hadoops(results, version):
    assert {record.name for record, _ in results[version]} >= set(recorded.NAMES)
    assert [record.name for record, verdict in results[version] if loads(verdict) != record.valid] == []


@pytest.mark.parametrize("version", VERSIONS)
def test_absolute_capacities_are_hadoops(results, version):
    compared = 0
    for record, verdict in results[version]:
        if record.valid:
            ours = [verdict.queues[path]["absolute-capacity"] for path in sorted(verdict.queues)]
            assert len(ours) == len(record.capacities), record.name
            pairs = [pair for pair in zip(ours, record.capacities) if pair[0] is not None]
            assert all(same_share(*pair) for pair in pairs), record.name
            compared += len(pairs)
    assert compared > 500


def test_hadoop_has_borne_out_every_error_code(results):
    refused = (verdict for pairs in results.values() for record, verdict in pairs if not record.valid)
    assert {finding.code for verdict in refused for finding in verdict.findings} >= set(ERRORS)
