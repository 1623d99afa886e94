"""The plugins in Slurm's source, by the key that chooses them. A build may lack some, and a site may add its own."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...software.versions import (
    EVERY_RELEASE,
    NO_RELEASE,
    V20_11,
    V21_08,
    V22_05,
    V23_02,
    V23_11,
    V24_05,
    V24_11,
    V25_05,
    V25_11,
    V26_05,
    Span,
    Version,
)


class Family(NamedTuple):
    prefix: str
    names: dict[str, Span]
    # Where a name may be written without its prefix.
    bare_in: Span
    # Where the daemon that reads the file loads the plugin as it starts.
    loaded_in: Span
    # Sites often write their own, so a name that is close to Slurm's need not be a slip.
    often_custom: bool


def _family(
    prefix: str,
    always: str,
    dated: dict[str, Span] | None = None,
    *,
    bare_in: Span = NO_RELEASE,
    loaded_in: Span = EVERY_RELEASE,
    often_custom: bool = False,
) -> Family:
    names = {name: span for group, span in {always: EVERY_RELEASE, **(dated or {})}.items() for name in group.split()}
    return Family(prefix, names, bare_in, loaded_in, often_custom)


_CRAY = {"cray_aries": Span(until=V24_05)}
_LONG_GONE = Span(until=V20_11)
_AUTH = _family("auth", "jwt munge none", {"slurm": Span(since=V23_11)}, bare_in=Span(since=V23_11))
_HASH = _family("hash", "k12", {"sha3": Span(since=V24_05)}, bare_in=EVERY_RELEASE)
_TLS = _family("tls", "none s2n", bare_in=EVERY_RELEASE)
_NAMESPACE = _family("namespace", "linux none tmpfs", bare_in=EVERY_RELEASE, loaded_in=NO_RELEASE)

FAMILIES = {
    ("slurm", "AccountingStorageType"): _family(
        "accounting_storage", "none slurmdbd", {"filetxt mysql": _LONG_GONE, "ctld_relay": Span(since=V24_05)}
    ),
    ("slurm", "AcctGatherEnergyType"): _family(
        "acct_gather_energy",
        "ibmaem ipmi none pm_counters rapl rsmi xcc",
        {"gpu": Span(since=V22_05)},
        bare_in=EVERY_RELEASE,
    ),
    ("slurm", "AcctGatherFilesystemType"): _family("acct_gather_filesystem", "lustre none"),
    ("slurm", "AcctGatherInterconnectType"): _family(
        "acct_gather_interconnect", "none ofed", {"sysfs": Span(since=V22_05)}, bare_in=EVERY_RELEASE
    ),
    ("slurm", "AcctGatherProfileType"): _family("acct_gather_profile", "hdf5 influxdb none"),
    ("slurm", "AuthAltTypes"): _AUTH,
    ("slurm", "AuthType"): _AUTH,
    ("slurm", "BurstBufferType"): _family(
        "burst_buffer", "datawarp lua", {"cray generic none": _LONG_GONE}, bare_in=EVERY_RELEASE
    ),
    ("slurm", "CertgenType"): _family("certgen", "script", bare_in=EVERY_RELEASE),
    ("slurm", "CertmgrType"): _family("certmgr", "script"),
    ("slurm", "CliFilterPlugins"): _family(
        "cli_filter", "lua none syslog user_defaults", bare_in=EVERY_RELEASE, loaded_in=NO_RELEASE, often_custom=True
    ),
    ("slurm", "CoreSpecPlugin"): _family("core_spec", "none", _CRAY, loaded_in=NO_RELEASE),
    ("slurm", "CredType"): _family("cred", "munge none", {"slurm": Span(since=V23_11)}, bare_in=Span(since=V23_11)),
    ("slurm", "ExtSensorsType"): _family("ext_sensors", "none rrd"),
    ("slurm", "HashPlugin"): _HASH,
    ("slurm", "JobAcctGatherType"): _family("jobacct_gather", "cgroup linux none"),
    ("slurm", "JobCompType"): _family(
        "jobcomp",
        "elasticsearch filetxt lua mysql none script",
        {"kafka": Span(since=V23_02), "slurmdbd": _LONG_GONE},
        loaded_in=Span(since=V23_02),
    ),
    ("slurm", "JobContainerType"): _family(
        "job_container", "none tmpfs", {"cncu": Span(until=V24_05)}, bare_in=EVERY_RELEASE, loaded_in=NO_RELEASE
    ),
    ("slurm", "JobSubmitPlugins"): _family(
        "job_submit",
        "all_partitions defaults logging lua partition pbs require_timelimit throttle",
        _CRAY,
        bare_in=EVERY_RELEASE,
        often_custom=True,
    ),
    ("slurm", "MCSPlugin"): _family("mcs", "account group none user", {"label": Span(since=V24_11)}),
    ("slurm", "MetricsType"): _family("metrics", "openmetrics", bare_in=EVERY_RELEASE),
    ("slurm", "MpiDefault"): _family(
        "mpi",
        "cray_shasta none openmpi pmi2 pmix pmix_v2 pmix_v3",
        {"pmix_v1": Span(until=V22_05), "pmix_v4 pmix_v5": Span(since=V22_05), "pmix_v6": Span(since=V25_05)},
        bare_in=EVERY_RELEASE,
        loaded_in=NO_RELEASE,
    ),
    ("slurm", "NamespaceType"): _NAMESPACE,
    ("slurm", "NodeFeaturesPlugins"): _family(
        "node_features",
        "helpers",
        {"knl_cray": Span(until=V24_05), "knl_generic": Span(until=V25_11)},
        bare_in=EVERY_RELEASE,
    ),
    ("slurm", "PowerPlugin"): _family("power", "none", _CRAY, bare_in=EVERY_RELEASE),
    ("slurm", "PreemptType"): _family("preempt", "none partition_prio qos"),
    ("slurm", "PrEpPlugins"): _family("prep", "script", bare_in=EVERY_RELEASE, often_custom=True),
    ("slurm", "PrioritySiteFactorPlugin"): _family(
        "site_factor", "none", {"example": Span(since=V23_11)}, loaded_in=Span(since=V23_02), often_custom=True
    ),
    ("slurm", "PriorityType"): _family("priority", "basic multifactor"),
    ("slurm", "ProctrackType"): _family("proctrack", "cgroup linuxproc pgid", _CRAY, loaded_in=NO_RELEASE),
    ("slurm", "RoutePlugin"): _family("route", "default topology", loaded_in=NO_RELEASE),
    ("slurm", "SchedulerType"): _family(
        "sched", "backfill builtin", {"hold": Span(until=V21_08), "wiki wiki2": _LONG_GONE}
    ),
    ("slurm", "SelectType"): _family(
        "select", "cons_tres linear", {"cons_res": Span(until=V23_11), "bluegene cray serial": _LONG_GONE, **_CRAY}
    ),
    ("slurm", "SwitchType"): _family(
        "switch", "none", {"hpe_slingshot": Span(since=V22_05), "nvidia_imex": Span(since=V24_05), **_CRAY}
    ),
    ("slurm", "TaskPlugin"): _family(
        "task", "affinity cgroup none", _CRAY, bare_in=EVERY_RELEASE, loaded_in=NO_RELEASE
    ),
    ("slurm", "TLSType"): _TLS,
    ("slurm", "TopologyPlugin"): _family(
        "topology",
        "none tree",
        {
            "hypercube": Span(until=V23_11),
            "3d_torus": Span(until=V25_05),
            "block default": Span(since=V23_11),
            "flat": Span(since=V25_05),
            "ring torus3d": Span(since=V26_05),
        },
    ),
    ("cgroup", "CgroupPlugin"): _family(
        "cgroup", "autodetect v1", {"v2": Span(since=V22_05), "disabled": Span(since=V24_05)}
    ),
    ("slurmdbd", "AuthAltTypes"): _AUTH,
    ("slurmdbd", "AuthType"): _AUTH,
    ("slurmdbd", "HashPlugin"): _HASH,
    ("slurmdbd", "StorageType"): _family("accounting_storage", "mysql"),
    ("slurmdbd", "TLSType"): _TLS,
}

# These may be written without their prefix, because Slurm loads no plugin of that name.
BARE_WORDS = ("cgroup/autodetect", "cgroup/disabled")
_OPTIONAL_FAMILIES = (
    *("accounting_storage", "acct_gather_energy", "acct_gather_filesystem", "acct_gather_interconnect"),
    *("acct_gather_profile", "cli_filter", "core_spec", "job_container", "jobacct_gather", "jobcomp", "mcs", "mpi"),
    *("namespace", "power", "site_factor", "switch", "task", "topology"),
)
# The values that mean no plugin: their families, a pattern for any letter case, and the releases.
_NO_PLUGIN = (
    (_OPTIONAL_FAMILIES, "none", Span(since=V23_11)),
    (("mpi",), "openmpi", Span(since=V23_11)),
    (("topology",), "^(topology/)?default$", Span(since=V25_05)),
)
# By the key as it is written, an old prefix that Slurm translates, and its present name. CredType translates none.
OLD_PREFIXES = {
    "acctgatherinfinibandtype": ("acct_gather_infiniband/", "acct_gather_interconnect/"),
    "acctgatherinterconnecttype": ("acct_gather_infiniband/", "acct_gather_interconnect/"),
    "cryptotype": ("crypto/", "cred/"),
    "namespacetype": ("job_container/", "namespace/"),
}
SUCCESSORS = {
    "accounting_storage/filetxt": "accounting_storage/slurmdbd, or JobCompType=jobcomp/filetxt",
    "accounting_storage/mysql": "accounting_storage/slurmdbd, with the database in slurmdbd.conf",
    "select/cons_res": "select/cons_tres",
    "select/serial": "select/cons_tres",
}


def means_no_plugin(prefix: str, written: str, version: Version) -> bool:
    """Whether the release loads no plugin of the family for this value."""
    return any(
        prefix in families and span.covers(version) and re.search(pattern, written, re.IGNORECASE)
        for families, pattern, span in _NO_PLUGIN
    )
