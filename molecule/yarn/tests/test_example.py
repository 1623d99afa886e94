"""examples/yarn with its settings as shipped, on a ResourceManager that has a real NodeManager."""

import shutil

import managers

from tests.playbooks import ROOT


def test_an_ordinary_users_application_runs_in_the_queue_of_her_group(alone, add_node, tmp_path):
    security = {"yarn.acl.enable": "true", "yarn.admin.acl": managers.ADMIN}
    labels = {"yarn.node-labels.enabled": "true", "yarn.node-labels.fs-store.root-dir": "labels"}
    manager, inventory = alone({**security, **labels})
    groups = "<name>hadoop.user.group.static.mapping.overrides</name><value>ann=etl</value>"
    (manager.folder / "core-site.xml").write_text(f"<configuration><property>{groups}</property></configuration>")
    manager.count_cores()
    manager.start()
    manager.wait()
    manager.rmadmin("-addToClusterNodeLabels", "gpu")
    shutil.copytree(ROOT / "examples/yarn/group_vars", inventory.folder / "group_vars", dirs_exist_ok=True)
    inventory.succeeds("site.yml")

    application = add_node(manager).run(
        "default", "ann", f"touch {tmp_path}/ran", lambda app: app["finalStatus"] == "SUCCEEDED"
    )
    assert inventory.succeeds("site.yml").changed == 0
    assert manager.queue_of(application) == "root.prod"
    assert (tmp_path / "ran").exists()
