import json

from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.names import short
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import read_file
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.adopt import adopt

from tests.playbooks import Inventory


def settings_in(path, version="3.5"):
    document = read_file(str(path), Hadoop(version))
    assert not document.findings
    return {short(key): found.value for key, found in document.properties.items()}


def adopt_and_render(sources, folder):
    """Takes (version, path) by name. Each file that is adopted becomes a cluster of one real run of `render`."""
    inventory, hosts = Inventory(folder / "inventory"), {}
    for name, (version, path) in sources.items():
        files, _ = adopt(str(path), version)
        if files:
            inventory.write(f"host_vars/{name}.yml", "").write_text(files["group_vars/yarn_resourcemanager.yml"])
            hosts[name] = {"yarn_cluster": name}
    inventory.write("hosts.json", json.dumps({"yarn_resourcemanager": {"hosts": hosts}}))
    inventory.succeeds("render", "-e", f"render_dir={folder}/out")
    return {name: folder / "out" / name / "capacity-scheduler.xml" for name in hosts}
