from pathlib import Path

from ansible.plugins.loader import init_plugin_loader

# Before anything imports the collection, so that tests can build Ansible's own inventory in this process.
init_plugin_loader([str(Path(__file__).resolve().parents[1] / "collections")])
