"""Inventories that would render, and not do what they say; and refusals that must show their cause."""

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.batchyard.cluster.plugins.module_utils._findings import likely_name
from ansible_collections.batchyard.cluster.plugins.module_utils._invisible import cause_of_broken_yaml

from tests.in_process import run_on
from tests.unit.core.conftest import Rendering

HARDWARE = "slurm_node_config: {CPUs: 4, RealMemory: 8000}\n"
SCRIPT = '{content: "#!/bin/sh\\nexit 0\\n"}'
SPANK = '{content: "required /usr/lib/spank_pyxis.so\\n"}'


def render(inventory, config="", files="", more=""):
    return inventory.render(all=f"{HARDWARE}slurm_config: {{{config}}}\nslurm_files: {{{files}}}\n{more}")


def said(rendering):
    return sorted({(found.severity, found.code) for found in rendering.findings})


@pytest.mark.parametrize(
    ("config", "files", "interval"),
    [
        ("HealthCheckProgram: /usr/sbin/nhc", "", ["HealthCheckInterval=300"]),
        ("", 'check: {content: "#!/bin/sh\\n", setting: HealthCheckProgram}', ["HealthCheckInterval=300"]),
        ("HealthCheckProgram: /usr/sbin/nhc, HealthCheckInterval: 60", "", ["HealthCheckInterval=60"]),
        ("HealthCheckProgram: /usr/sbin/nhc, HealthCheckInterval: null", "", []),
        ("", "", []),
    ],
)
def test_a_health_check_gets_an_interval(inventory, config, files, interval):
    assert [line for line in render(inventory, config, files).lines() if "Interval" in line] == interval


@pytest.mark.parametrize(
    ("config", "more"),
    [
        ("", ""),
        ("", "slurm_profile: cloud"),
        ("SelectTypeParameters: CR_Core", ""),
        ("TaskPlugin: task/affinity", ""),
        ("ProctrackType: proctrack/linuxproc", ""),
        ("", "slurm_pam_adopt: true\nslurm_configless: true"),
    ],
)
def test_no_default_is_reported_as_idle(inventory, config, more):
    assert render(inventory, config, more=more).findings == []


@pytest.mark.parametrize(
    ("config", "files", "severity"),
    [
        ("Prolog: /etc/slurm/prolog.d", f"prolog.d/10.sh: {SCRIPT}", "error"),
        ("Prolog: prolog.d", f"prolog.d/10.sh: {SCRIPT}", "error"),
        ("Epilog: e.sh", "e.sh: {content: text}", "error"),
        ("Epilog: /etc/slurm/a/b/", f"a/b/10.sh: {SCRIPT}", "error"),
        ("HealthCheckProgram: /etc/slurm/checks", f"checks/disk: {SCRIPT}", "error"),
        ("PrologSlurmctld: /etc/slurm/ctl.d/*", f"ctl.d/10.sh: {SCRIPT}", "error"),
        ("PlugStackConfig: /etc/slurm/spank", f"spank/a.conf: {SPANK}", "error"),
        ("Prolog: /etc/slurm/prolog.d/*.sh", f"prolog.d/10-tmp: {SCRIPT}", "error"),
        ("Prolog: /etc/slurm/prolog.d/*", f"prolog.d/10: {SCRIPT}, prolog.d/README: {{content: text}}", "error"),
        ("Prolog: /etc/slurm/prolog.d/*", f"prolog.d/10: {SCRIPT}, prolog.d/lib/x: {SCRIPT}", "error"),
        ("", 'p: {content: "#!/bin/sh\\n", mode: "0644", setting: Prolog}', "error"),
        ("Prolog: /etc/slurm/prologs.d/*", f"prolog.d/10.sh: {SCRIPT}", "warning"),
        ("Prolog: /etc/slurm/prolg.sh", f"prolog.sh: {SCRIPT}", "warning"),
    ],
)
def test_a_program_that_slurm_could_not_run(inventory, config, files, severity):
    assert f": {severity}: " in render(inventory, config, files).only("program-unusable")


@pytest.mark.parametrize(
    ("config", "files"),
    [
        ("", f"prolog.d/10.sh: {SCRIPT}"),
        ("Prolog: /etc/slurm/prolog.d/*", f"prolog.d/10.sh: {SCRIPT}, epilog.d/10.sh: {SCRIPT}"),
        ("", f"spank.d/pyxis.conf: {SPANK}"),
        ("", f"plugstack.conf.d/pyxis: {SPANK}"),
        ("", f"plugstack.conf: {{content: '# none'}}, plugstack.conf.d/pyxis.conf: {SPANK}"),
        ("", "conf.d/nodes.conf: {content: NodeName=x}"),
        ("", "helpers.conf: {content: Feature=a Helper=/b}"),
        ("", "lua/job_submit.lua: {content: '-- x'}"),
        ("", "job_submit.lau: {content: '-- x'}"),
    ],
)
def test_a_file_that_nothing_reads(inventory, config, files):
    assert said(render(inventory, config, files)) == [("warning", "file-unused")]


@pytest.mark.parametrize(
    ("config", "files"),
    [
        ("Prolog: /etc/slurm/prolog.d/*", f"prolog.d/10.sh: {SCRIPT}"),
        ("Prolog: prolog.sh, Epilog: epilog.d/*", f"prolog.sh: {SCRIPT}, epilog.d/10.sh: {SCRIPT}"),
        ("Prolog: /usr/sbin/run-prologs", f"prolog.d/10.sh: {SCRIPT}"),
        ("", f'p: {{content: "#!/bin/sh\\nrun-parts /etc/slurm/prolog.d\\n", setting: Prolog}}, prolog.d/a: {SCRIPT}'),
        ("", f"plugstack.conf: {{content: 'include spank.d/*'}}, spank.d/pyxis.conf: {SPANK}"),
        ("PlugStackConfig: /opt/plugstack.conf", f"plugstack.conf.d/pyxis.conf: {SPANK}"),
        ("", f"nhc.conf: {{content: '* || check_fs_mount /'}}, tools/report.sh: {SCRIPT}"),
    ],
)
def test_files_that_are_or_may_be_read(inventory, config, files):
    assert render(inventory, config, files).findings == []


def test_a_spank_line_that_slurm_ignores(inventory):
    files = 'plugstack.conf: {content: "# ours\\n\\n  optional a.so\\n/usr/lib/b.so\\n"}'
    assert "line 4 of plugstack.conf" in render(inventory, files=files).only("value-ignored")


def test_spank_fragments_get_a_plugstack_conf(inventory):
    rendering = render(inventory, files=f"plugstack.conf.d/pyxis.conf: {SPANK}")
    assert rendering.findings == []
    assert rendering.models[0].public_files["plugstack.conf"].endswith(b"include /etc/slurm/plugstack.conf.d/*.conf\n")


@pytest.mark.parametrize("path", ["/run/slurm", "/var/run/slurm/", "/dev/shm/state", "/tmp", "/var/../tmp/state"])
def test_state_that_a_reboot_empties_is_refused(inventory, path):
    assert said(render(inventory, f"StateSaveLocation: {path}")) == [("error", "state-volatile")]


def test_a_hosts_full_name_stands_for_its_node(inventory):
    inventory.write("hosts", "[slurm_controller]\nctl.example.org\n[slurm_compute]\nn[1:3].example.org\nm1\n")
    rendering = render(
        inventory,
        "NodeSet: {few: {Nodes: 'n[1-2].example.org'}}, DownNodes: {n3.example.org: {State: DRAIN}}, "
        "SuspendExcNodes: 'n[1-2].example.org:1,n3.example.org', "
        "SuspendTime: 60, SuspendProgram: /a, ResumeProgram: /b",
        more="slurm_partitions: {main: {Default: true, Nodes: \"{{ groups['slurm_compute'] | join(',') }}\"}}\n"
        "slurm_topology: {top: {Nodes: ['n[1-3].example.org', m1.example.org]}}\n"
        "slurm_gres_config: [{NodeName: n1.example.org, Name: gpu, File: /dev/nvidia0}]\n",
    )
    assert rendering.findings == []
    assert {"NodeSet=few Nodes=n[1-2]", "DownNodes=n3 State=DRAIN", "SuspendExcNodes=n[1-2]:1,n3"} < {
        *rendering.lines()
    }
    assert any(line.startswith("PartitionName=main Nodes=n[1-3],m1 ") for line in rendering.lines())
    assert rendering.lines("topology.conf") == ["SwitchName=top Nodes=n[1-3],m1"]
    assert rendering.lines("gres.conf") == ["NodeName=n1 Name=gpu File=/dev/nvidia0"]


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("slurm_cluster=atlas  # the main one", "'atlas  # the main one'. A comment"),
        ("slurm_proof_user=ann ; ours", "'ann ; ours'. A comment"),
        ("slurm_configless=yes # new", "'yes # new'. A comment"),
        ("slurm_cluster=a/b", "'a/b'"),
        ("slurm_drain_timeout=1h", "'1h'"),
        ("slurm_tolerated_failures=few", "'few'"),
    ],
)
def test_a_refused_value_is_shown(inventory, line, shown):
    inventory.write("hosts", f"[slurm_controller]\nctl\n[slurm_compute]\nn1\n[all:vars]\n{line}\n")
    (message,) = {found.message for found in render(inventory).errors}
    assert shown in message


@pytest.mark.parametrize(
    "name", ["slurm_cluster", "slurm_drain_timeout", "slurm_proof_job", "slurm_tolerated_failures"]
)
def test_a_refused_value_from_a_vault_is_not_shown(inventory, name):
    secrets = [("default", VaultSecret(b"password"))]
    inventory.write("group_vars/all/vault.yml", VaultLib(secrets).encrypt("hidden: hunter2 !").decode())
    inventory.write("group_vars/all/vars.yml", f'{HARDWARE}{name}: "{{{{ hidden }}}}"\n')
    errors = Rendering(run_on(*inventory.sources, secrets=secrets)).errors
    assert {found.code for found in errors} == {"variable-invalid"}
    assert "hunter2" not in str(errors)


@pytest.mark.parametrize(
    ("text", "line", "code"),
    [
        ("slurm_config:\n\u00a0\u00a0KillWait: 45\n", 2, "U+00A0"),
        ("\u200bslurm_config: {KillWait: 45}\n", 1, "U+200B"),
        ("slurm_config:\n  KillWait:\u202f45\n", 2, "U+202F"),
        ("slurm_partitions:\n  batch\u2060: {Nodes: ALL}\n", 2, "U+2060"),
        ("slurm_config:\n  MailDomain: example.org\u00a0\n", 2, "U+00A0"),
        ("other: 1\nslurm_\ufeffconfigless: true\n", 2, "U+FEFF"),
    ],
)
def test_an_invisible_character_in_valid_yaml_is_named(inventory, text, line, code):
    found = inventory.render(all=text).only("character-invisible")
    assert found.startswith(f"all.yml:{line}: error") and code in found


def test_typography_in_sentences_comments_and_other_variables_is_left_alone(inventory):
    config = "DownNodes: {c1: {State: DRAIN, Reason: panne\u00a0!}}"
    assert render(inventory, config, more="# a\u00a0note\u00a0\nmotd: hello\u200b\n").errors == []


@pytest.mark.parametrize(
    ("text", "stumbled", "line"),
    [
        ("a:\n  b:\u00a0c\n  d: e\n", 3, 2),
        ("a:\n\tb: c\n", 2, 2),
        ("a: b\nc: d\x1b\n", None, 2),
        ("# x\u00a0\na: un\u00a0mot\n b: c\n", 3, None),
    ],
)
def test_the_invisible_cause_of_broken_yaml(text, stumbled, line):
    assert (cause_of_broken_yaml(text, stumbled) or [None])[0] == line


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("NoOverMemoryKill", "OverMemoryKill"),
        ("InAddrAny", "NoInAddrAny"),
        ("enable_job_shrink", "disable_job_shrink"),
        ("EnableRootJobs", "DisableRootJobs"),
        ("FAIR_TREE", "NO_FAIR_TREE"),
        ("MinMemPerNode", "MaxMemPerNode"),
        ("DenyGroups", "AllowGroups"),
        ("UnconstrainCores", "ConstrainCores"),
        ("slurm_no_configless", "slurm_configless"),
        ("minimum-applications", "maximum-applications"),
    ],
)
def test_no_hint_names_the_opposite(name, known):
    assert likely_name(name, [known], cutoff=0.5) is None


@pytest.mark.parametrize(
    ("name", "known"),
    [("NoShare", "NoShared"), ("NodeNmae", "NodeName"), ("MaxMemPerCU", "MaxMemPerCPU"), ("Prolg", "Prolog")],
)
def test_a_slip_still_gets_its_hint(name, known):
    assert likely_name(name, [known]) == known
