"""GPUs and efficiency cores, from trees that are written here in the kernel drivers' formats. No real GPU is used."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import machine

from tests import surveys
from tests.surveys import DEBIAN_12, DEBIAN_13, bare_cluster, plan

DETECT = "slurm_detect_gpus: true"
H100 = [{"type": "nvidia_h100_80gb_hbm3", "file": f"/dev/nvidia{minor}"} for minor in range(4)]


def put(root, name, text=""):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)


def nvidia(root, bus, minor, model="NVIDIA H100 80GB HBM3", excluded="No", has_device=True):
    text = (
        f"Model: \t\t {model}\nIRQ:   \t\t 10\nBus Type: \t PCIe\nBus Location: \t 0000:{bus}:00.0\n"
        f"Device Minor: \t {minor}\nGPU Firmware: \t 535.129.03\nGPU Excluded:\t {excluded}\n"
    )
    put(root, f"proc/driver/nvidia/gpus/0000:{bus}:00.0/information", text)
    put(root, f"dev/nvidia{minor if has_device else 'ctl'}")


def kfd(root, number, simds, minor, target, product=None):
    text = f"cpu_cores_count 0\nsimd_count {simds}\ngfx_target_version {target}\ndrm_render_minor {minor}\n"
    put(root, f"sys/class/kfd/kfd/topology/nodes/{number}/properties", text)
    put(root, f"dev/dri/renderD{minor}")
    if product is not None:
        put(root, f"sys/class/drm/renderD{minor}/device/product_name", f"{product}\n")


def test_nvidias_gpus_come_in_the_order_of_their_device_files(tmp_path):
    for bus, minor in (("07", 10), ("0b", 2), ("62", 0)):
        nvidia(tmp_path, bus, minor)
    nvidia(tmp_path, "8a", 1, model="NVIDIA A100-SXM4-80GB")
    nvidia(tmp_path, "8b", 3, excluded="Yes")
    nvidia(tmp_path, "8c", 4, has_device=False)
    assert [(gpu["type"], gpu["file"]) for gpu in machine.gpus(tmp_path)] == [
        ("nvidia_h100_80gb_hbm3", "/dev/nvidia0"),
        ("nvidia_a100-sxm4-80gb", "/dev/nvidia1"),
        ("nvidia_h100_80gb_hbm3", "/dev/nvidia2"),
        ("nvidia_h100_80gb_hbm3", "/dev/nvidia10"),
    ]


def test_amds_gpus_are_told_from_processors_and_from_other_makers_displays(tmp_path):
    assert machine.gpus(tmp_path) == []
    put(tmp_path, "dev/dri/renderD128")
    kfd(tmp_path, 0, 0, 0, 0)
    kfd(tmp_path, 1, 440, 130, 90010, product="")
    kfd(tmp_path, 2, 440, 129, 90010, product="AMD INSTINCT MI200 (MCM) OAM, LC")
    kfd(tmp_path, 3, 192, 131, 110000)
    assert [(gpu["type"], gpu["file"]) for gpu in machine.gpus(tmp_path)] == [
        ("amd_instinct_mi200_mcm_oam_lc", "/dev/dri/renderD129"),
        ("gfx90a", "/dev/dri/renderD130"),
        ("gfx1100", "/dev/dri/renderD131"),
    ]


def with_gpus(observed, found, *hosts):
    return {host: {**survey, "gpus": found} if host in hosts else survey for host, survey in observed.items()}


def test_one_line_gives_a_node_its_gpus_and_without_it_they_are_ignored(inventory):
    observed = with_gpus(bare_cluster(), H100, "g1", "g2", "c1")
    assert "gres.conf" not in plan(inventory, observed).files
    made = plan(inventory, observed, gpu=DETECT)
    assert not made.errors
    assert "NodeName=g[1-2] Name=gpu Type=nvidia_h100_80gb_hbm3 File=/dev/nvidia[0-3]\n" in made.files["gres.conf"]
    assert {name: node.get("Gres") for name, node in made.meaning.nodes.items() if node.get("Gres")} == dict.fromkeys(
        ("g1", "g2"), "gpu:nvidia_h100_80gb_hbm3:4"
    )
    own = plan(inventory, observed, gpu=f"{DETECT}\nslurm_gres_config: [{{Name: gpu, File: /dev/nvidia0}}]")
    assert own.meaning.nodes["g1"]["Gres"] == "gpu:1"


def test_a_missing_gpu_is_a_warning_until_the_node_is_measured_again(inventory):
    first = plan(inventory, with_gpus(bare_cluster(), H100, "g1", "g2"), gpu=DETECT)
    observed = with_gpus(surveys.converged(first, "24.11.5"), H100[:3], "g2")
    made = plan(inventory, observed)
    assert (made.files, made.has_work, made.known_broken) == (first.files, False, {"g2"})
    assert "g2 has changed (the GPU /dev/nvidia3 is missing)" in made.warnings["hardware-changed"]
    assert plan(inventory, {"ctl": observed["ctl"]}).files == first.files
    assert plan(inventory, observed, all="slurm_remeasure: g2").meaning.nodes["g2"]["Gres"].endswith(":3")


def test_gpus_whose_driver_comes_after_the_first_run_are_then_taken(inventory):
    first = plan(inventory, bare_cluster(), gpu=DETECT)
    assert " g[1-2]." in first.warnings["gpus-not-found"]
    made = plan(inventory, with_gpus(surveys.converged(first, "24.11.5"), H100, "g1", "g2"))
    assert made.meaning.nodes["g1"]["Gres"].endswith(":4")
    assert not made.warnings


@pytest.mark.parametrize(
    ("system", "variables", "layout"),
    [
        (DEBIAN_13, "{}", "CPUs=16 Sockets=1 CoresPerSocket=8 ThreadsPerCore=2"),
        (DEBIAN_13, "slurm_config: {SlurmdParameters: allow_ecores}", "CPUs=32"),
        (DEBIAN_12, "{}", "CPUs=32"),
    ],
)
def test_efficiency_cores_are_promised_only_where_slurmd_reports_them(inventory, tmp_path, system, variables, layout):
    for number in range(32):
        siblings = f"{number // 2 * 2}-{number // 2 * 2 + 1}" if number < 16 else str(number)
        put(tmp_path, f"sys/devices/system/cpu/cpu{number}/topology/physical_package_id", "0\n")
        put(tmp_path, f"sys/devices/system/cpu/cpu{number}/topology/thread_siblings_list", f"{siblings}\n")
    put(tmp_path, "sys/devices/cpu_core/cpus", "0-15\n")
    put(tmp_path, "proc/meminfo", "MemTotal:       65148928 kB\n")
    made = plan(inventory, bare_cluster(system, hardware=machine.hardware(tmp_path)), all=variables)
    assert not made.errors
    assert f"NodeName=c[1-3],g[1-2] {layout} RealMemory=" in made.files["slurm.conf"]
