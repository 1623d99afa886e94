"""What real slurmdbd and slurmctld made of generated policies and jobs. `make access-verdicts` asks them again."""

import json
import re
from collections import Counter
from functools import cache

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import (
    EVERY_RELEASE,
    NO_RELEASE,
    Span,
    parse_version,
)
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access import releases
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.limits import RULES
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.summary import Landing, summarize

from tests.judges.access.cases import VERSIONS, fate_of, our_verdict, pairs_of, policy_of, recorded

PARTITION_SETTINGS = (
    "AllowAccounts AllowGroups AllowQos DenyAccounts DenyQos DisableRootJobs MaxCPUsPerNode MaxMemPerNode MaxNodes "
    "MaxTime MinNodes Nodes ReqResv RootOnly State"
)
# These stop no job by themselves. Slurm's verdicts show that they count where the model errs without them.
OTHER_WORDS = (
    "Alternate DefaultQOS DefaultTime DefCpuPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode DenyOnLimit DownNodes "
    "EnforcePartLimits EXCLUSIVE LimitFactor MaxArraySize MaxMemPerCPU MAX_TRES MemSpecLimit OverPartQOS "
    "PartitionMaxNodes PartitionMinNodes PartitionTimeLimit PriorityTier Relative RequiresReservation sched/builtin "
    "TRESBillingWeights UsageFactorSafe Weight safe"
)


@cache
def judged(version):
    policies = ((policy_of(case, version), case) for case in recorded(version))
    return [(pair, our_verdict(policy, pair)) for policy, case in policies for pair in pairs_of(case)]


@pytest.mark.parametrize("version", VERSIONS)
def test_our_verdict_is_slurms(version):
    outcomes = Counter(pair.fate.outcome for pair, _ in judged(version))
    assert outcomes.total() >= (3000 if version == "24.11" else 1000)
    assert len(outcomes) == 3
    assert min(outcomes.values()) > outcomes.total() / 6
    assert [(pair, fate_of(ours)) for pair, ours in judged(version) if fate_of(ours) != pair.fate] == []


def test_every_limit_and_every_setting_of_a_partition_stops_some_job():
    obstacles = (ours.obstacle for version in VERSIONS for _, ours in judged(version) if ours.obstacle)
    deciding = {(each.origin.entity, each.origin.name) for each in obstacles if each.origin}
    limits = {(entity, name) for entity, rules in RULES.items() for name, rule in rules.items() if rule.reason}
    assert (limits | {("partition", name) for name in PARTITION_SETTINGS.split()}) - deciding == set()


def test_the_reason_for_a_limit_is_mostly_slurms():
    """Where several limits stop one job, Slurm may name another."""
    pairs = [(pair.reason, ours.obstacle) for version in VERSIONS for pair, ours in judged(version) if ours.obstacle]
    named = [reason == ours.reason for reason, ours in pairs if ours.reason.startswith(("QOS", "Assoc", "Max"))]
    assert sum(named) > 0.9 * len(named) > 500


def errs_on(case, version):
    policy = policy_of(case, version)
    return any(fate_of(our_verdict(policy, pair)) != pair.fate for pair in pairs_of(case))


@pytest.mark.parametrize("word", OTHER_WORDS.split())
def test_each_other_setting_and_flag_decides_some_pair(word):
    # A setting goes with its value, and DownNodes with its line. `safe` gives way to what it implies.
    pattern = re.compile(rf"{word}\b(=[^ \\]*( State=DRAIN Reason=broken)?)?")
    other = {"safe": "limits", "sched/builtin": "sched/backfill", "EXCLUSIVE": "NO"}.get(word, "")
    texts = ((json.dumps(case), version) for version in VERSIONS for case in recorded(version))
    assert any(errs_on(json.loads(pattern.sub(other, text)), version) for text, version in texts if word in text)


@pytest.mark.parametrize("name", [name for name, value in vars(releases).items() if isinstance(value, Span)])
def test_each_difference_between_releases_decides_some_pair(name, monkeypatch):
    span = getattr(releases, name)

    def disagrees(version):
        monkeypatch.setattr(releases, name, NO_RELEASE if span.covers(parse_version(version)) else EVERY_RELEASE)
        return any(errs_on(case, version) for case in recorded(version))

    assert any(map(disagrees, VERSIONS))


def test_a_summarys_short_cuts_give_what_whole_verdicts_do():
    for case in recorded("24.11")[::3]:
        for access in summarize(policy_of(case, "24.11")).values():
            plain = access.plain
            assert access.plain_fate == (plain.obstacle or Landing(plain.partition, plain.account, plain.qos))
            for grant in access.grants:
                membership = access.memberships[grant.account]
                way, limits = membership.opening.ways[grant.partition][grant.qos], membership.limits_in(grant.partition)
                assert way.obstacle(limits) == grant.verdict.obstacle
                assert way.obstacle(membership.core.limits_in(grant.partition)) == grant.verdict.obstacle
                assert {*way.shared_limits, *way.limits.overriding.left_of(limits)} == set(grant.verdict.limits)
