"""The example's execution environment, on a base image that is built here, run by ansible-runner as AWX runs it."""

import json

import pytest
import yaml

from lab import images
from lab.hosts import SSH_SETTINGS
from lab.podman import AS_ROOT, LIMITS, PODMAN, podman
from tests.live import Site
from tests.playbooks import ROOT
from tests.programs import TOOLS, build_package, run

IMAGE = f"{images.REPOSITORY}-ee:latest"
RUNNER = TOOLS / "runner/bin"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ee")
    definition = yaml.safe_load((ROOT / "examples/execution-environment.yml").read_text())
    definition["images"]["base_image"]["name"] = images.control("trixie")
    definition["additional_build_files"][0]["src"] = str(build_package())
    # These name RPMs. The base image has their programs, and pip.
    del definition["dependencies"]["python_interpreter"], definition["dependencies"]["system"]
    definition["options"] = {"skip_pip_install": True, "package_manager_path": "/usr/bin/true"}
    (folder / "execution-environment.yml").write_text(yaml.safe_dump(definition))
    run(RUNNER, "ansible-builder", "create", "--output-filename=Containerfile", cwd=folder)
    # pip trusts what this machine trusts.
    trust = [f"--volume={CERTIFICATES}:{CERTIFICATES}:ro", "--network=host"]
    podman("build", *LIMITS, *trust, f"--tag={IMAGE}", str(folder / "context"))
    return IMAGE


def test_the_image_holds_the_collection(image):
    listed = podman("run", "--rm", "--network=none", *LIMITS, image, "ansible-doc", "--list", "batchyard.cluster")
    assert "batchyard.cluster.slurm_validate" in listed


def test_ansible_runner_converges_a_lab_and_then_changes_nothing(image, tmp_path):
    site = Site("runner", tmp_path / "unused")
    # AWX hands over one flattened inventory, and the machine credential through ssh-agent.
    connection = {name: value for name, value in site.lab.connection(SSH_SETTINGS).items() if "key_file" not in name}
    layers = {"slurm_config__10_site": {"KillWait": 7}, "slurm_config__20_more": {"MinJobAge": 80}}
    groups = {"slurm_controller": {"hosts": {"ctl": {}}}, "slurm_compute": {"hosts": {"n1": {}}}}
    options = [*PODMAN[-2:], *LIMITS, f"--network={site.lab.name}", "--user=root"]
    files = {
        "inventory/hosts.json": {"all": {"vars": {**connection, **layers}, "children": groups}},
        "project/site.yml": [{"ansible.builtin.import_playbook": "batchyard.cluster.site"}],
        "env/settings": {"process_isolation": True, "container_image": image, "container_options": options},
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content))

    def job(name):
        """The output, and the figures that AWX shows."""
        output = run(
            RUNNER, *AS_ROOT, RUNNER / "ansible-runner", "run", tmp_path, "-p", "site.yml", "-i", name, cwd=ROOT
        )
        events = (json.loads(path.read_text()) for path in tmp_path.glob(f"artifacts/{name}/job_events/*.json"))
        return output, next(event["event_data"] for event in events if event["event"] == "playbook_on_stats")

    try:
        site.lab.start(images.stocked("trixie"), ["ctl", "n1"])
        (tmp_path / "env/ssh_key").write_text(site.lab.key.read_text())
        output, first = job("first")
        assert "a test job ran on n1" in output
        assert (set(first["changed"]), first["failures"]) == ({"ctl", "n1"}, {})
        assert site.srun("ctl", "-N1") == ["n1"]
        assert (site.setting("n1", "KillWait"), site.setting("n1", "MinJobAge")) == ("7 sec", "80 sec")
        assert not job("second")[1]["changed"]
    finally:
        site.lab.remove()
