"""A cluster-wide value that differs between hosts is reported, and one that does not costs little."""

import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory.run import Run

CODE = "value-per-host"


def codes(rendering):
    assert not rendering.errors
    return {finding.code for finding in rendering.findings}


def test_jinja_that_differs_names_both_values(inventory):
    rendering = inventory.render(
        all="""slurm_config: {MailDomain: "{{ 'a' if inventory_hostname == 'ctl' else 'b' }}"}"""
    )
    assert rendering.only(CODE).startswith("all.yml:1: warning: slurm_config.MailDomain is a for ctl and b for c1.")
    assert "MailDomain=a" in rendering.lines()


@pytest.mark.parametrize(
    "expression",
    [
        "domain | default('a')",
        "relay",
        "hostvars[inventory_hostname].domain | default('a')",
        "lookup('vars', 'domain', default='a')",
        "'b' if 'gpu' in group_names else 'a'",
        "'b' if ansible_hostname == 'c137' else 'a'",
    ],
)
def test_one_host_among_many_is_found(inventory, expression):
    inventory.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nc[1:300]\n[gpu]\nc137")
    inventory.write("host_vars/c137.yml", "domain: b")
    text = f"""relay: "{{{{ domain | default('a') }}}}"\nslurm_config: {{MailDomain: "{{{{ {expression} }}}}"}}"""
    assert "b for c137" in inventory.render(all=text).only(CODE)


def test_jinja_that_is_the_same_for_all_is_evaluated_for_one_host(inventory, monkeypatch):
    hosts = "".join(f"c{number} ansible_host=192.0.2.{number}\n" for number in range(1, 99))
    inventory.write("hosts", f"[slurm_controller]\nctl ansible_host=head\n[slurm_compute]\n{hosts}")
    asked, real = set(), Run.task_variables
    monkeypatch.setattr(Run, "task_variables", lambda run, host: asked.add(host) or real(run, host))
    text = 'site: x\nslurm_config: {MailDomain: "{{ hostvars[groups.slurm_controller[0]].ansible_host }}.{{ site }}"}'
    assert CODE not in codes(inventory.render(all=text))
    assert asked == {"ctl"}


def test_jinja_that_fails_only_for_other_hosts_is_no_error(inventory):
    rendering = inventory.render(all='slurm_config: {MailDomain: "{{ site }}"}', slurm_controller="site: a")
    assert "MailDomain=a" in rendering.lines()


@pytest.mark.parametrize(
    "text",
    ['slurm_config: {JobCompPass: "hush-{{ inventory_hostname }}"}', 'munge_key: "hush{{ inventory_hostname }}"'],
)
def test_secrets_that_differ_are_not_shown(inventory, text):
    assert "hush" not in inventory.render(all=text).only(CODE)


def test_one_hosts_override_holds_for_all(inventory):
    inventory.write("host_vars/c2.yml", "slurm_config: {slurmdspooldir: /fast/spool}")
    rendering = inventory.render(all="slurm_config: {SlurmdSpoolDir: /var/spool/d}")
    assert rendering.only(CODE).startswith("c2.yml:1: warning")
    assert "all.yml:1" in rendering.only(CODE)
    assert "SlurmdSpoolDir=/fast/spool" in rendering.lines()


def test_one_hosts_own_setting_holds_for_all(inventory):
    inventory.write("host_vars/c2.yml", "slurm_cgroup_config: {ConstrainSwapSpace: true}")
    assert "for c2 alone" in inventory.render().only(CODE)


@pytest.mark.parametrize("lower", ["all", "cpu"])
def test_a_plain_variable_that_differs_is_reported(inventory, lower):
    rendering = inventory.render(**{lower: "slurm_drain_timeout: 5"}, gpu="slurm_drain_timeout: 9")
    assert rendering.only(CODE).startswith("gpu.yml:1: warning")


@pytest.mark.parametrize(
    "files",
    [
        {"all": "slurm_config: {KillWait: 5}", "gpu": "slurm_config: {KillWait: 5}"},
        {"all": "slurm_config: {DebugFlags: [Power]}", "gpu": "slurm_config: {DebugFlags+: [Gres]}"},
        {"all": "slurm_config: {KillWait: 5}", "slurm_controller": "slurm_config: {MinJobAge: 500}"},
        {"all": "slurm_config: {KillWait: 5}", "site": "slurm_config: {KillWait: 6}"},
        {"all": "slurmdbd_config: {DebugLevel: info}", "slurm_database": "slurmdbd_config: {DebugLevel: debug}"},
    ],
)
def test_ordinary_layering_is_not_reported(inventory, files):
    inventory.write("more", "[slurm_database]\nctl\n[site]\nctl\nc[1:3]\ng[1:2]")
    assert CODE not in codes(inventory.render(**files))
