import pytest

from tests.live import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return Site("galaxyproject", tmp_path_factory.mktemp("unused"))


def test_the_node_has_its_hosts_name_and_hardware(site):
    cpus = site.sh("n1", "grep -c ^processor /proc/cpuinfo")
    memory = int(site.sh("n1", "awk '/^MemTotal/ {print $2}' /proc/meminfo")) // 1024 // 2
    assert site.sh("ctl", "sinfo -h -N -o '%N %c %m'") == f"worker1 {cpus} {memory}"
    assert site.srun("ctl", "") == ["worker1"]


def test_an_execution_host_that_is_not_declared_is_no_node(site):
    assert not site.works("spare", "pgrep -x slurmd")
    assert site.srun("spare", "") == ["worker1"]


@pytest.mark.parametrize("host", ["ctl", "n1", "spare"])
def test_slurm_user_has_the_declared_ids(site, host):
    assert site.sh(host, "id -u slurm; id -g slurm").split() == ["777", "778"]
