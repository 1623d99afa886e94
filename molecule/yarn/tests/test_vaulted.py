"""Vaulted properties reach the ResourceManager, and nothing that a run prints."""

from tests.vaults import Secret, leaks, unlock, write_vaulted


def test_no_run_shows_a_vaulted_property_or_its_earlier_value(alone):
    manager, site = alone({"yarn.acl.enable": "true", "x.storepass": "zqxstore"})
    manager.start()
    manager.wait()
    unlock(site)
    queues = {
        "default": {"capacity": Secret("62.75")},
        "dev": {"capacity": Secret("37.25"), "acl_submit_applications": "zqxann,zqxbob zqxteam"},
    }
    root = {"acl_submit_applications": " ", "acl_administer_queue": "zqxadmin", "queues": queues}
    scheduler = {"queue-mappings": ["u:zqxann:dev"], "properties": {"ldap.password": "plainword"}}

    def play(*args):
        write_vaulted(
            site, {"yarn_queues": {"root": root}, "yarn_scheduler_config": scheduler}, "inline", "host_vars/rm"
        )
        outcome = site.succeeds("site.yml", "-vvv", "--diff", *args)
        assert leaks(outcome.output, "plainword", "37.25", "62.75") == []
        return outcome

    play().says("ldap.password: unset -> (hidden)")
    assert manager.queues()["dev"] == (37.25, "RUNNING")
    assert "zqxann,zqxbob zqxteam" in manager.file.read_text()
    assert play().changed == 0

    queues["dev"]["acl_submit_applications"] = "zqxeve"
    scheduler = {}
    play("--check").says("dev.acl_submit_applications: (hidden) -> (hidden)", "queue-mappings: (hidden) -> unset")
    play()
    assert "zqxann" not in manager.file.read_text()
