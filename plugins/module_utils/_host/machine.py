"""What a host is: its operating system, hardware and cgroups."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .messages import Gpu


def os_release(root: Path = Path("/")) -> dict[str, str]:
    """The fields of /etc/os-release."""
    return dict(re.findall(r"""^(\w+)=["']?(.*?)["']?$""", (root / "etc/os-release").read_text(), re.MULTILINE))


def hardware(root: Path = Path("/")) -> dict[str, int]:
    """What `slurmd -C` would print, before slurmd is installed. Memory is in MiB."""
    places = {
        int(cpu.parent.name[3:]): (
            (cpu / "physical_package_id").read_text(),
            (cpu / "thread_siblings_list").read_text(),
        )
        for cpu in root.glob("sys/devices/system/cpu/cpu[0-9]*/topology")
    }
    cpus, cores, sockets = len(places), len(set(places.values())), len({socket for socket, __ in places.values()})
    memory = int((root / "proc/meminfo").read_text().split("MemTotal:")[1].split()[0]) // 1024
    measured = {"CPUs": cpus or os.cpu_count() or 1}
    # Slurm has no layout for a processor whose cores have different numbers of threads.
    if cpus and cpus % cores == 0 and cores % sockets == 0:
        measured.update(Sockets=sockets, CoresPerSocket=cores // sockets, ThreadsPerCore=cpus // cores)
    fast = [places[number] for number in _performance_cpus(root) if number in places]
    if 0 < len(fast) < cpus:
        measured.update(PerformanceCPUs=len(fast), PerformanceCores=len(set(fast)))
    return {**measured, "RealMemory": memory}


def _performance_cpus(root: Path) -> list[int]:
    """Only an Intel processor that also has efficiency cores lists them, as in 0-15."""
    path = root / "sys/devices/cpu_core/cpus"
    spans = re.findall(r"(\d+)(?:-(\d+))?", path.read_text() if path.exists() else "")
    return [number for first, last in spans for number in range(int(first), int(last or first) + 1)]


def in_memory(paths: Iterable[str], root: Path = Path("/")) -> list[str]:
    """Those of the paths that are, or would be made, on a file system that a reboot empties."""
    # A later mount hides an earlier one in the same place.
    lines = (root / "proc/self/mounts").read_text(errors="replace").splitlines()
    kinds = {fields[1]: fields[2] for fields in map(str.split, lines)}

    def kind_of(path: Path) -> str:
        return next((kinds[str(each)] for each in (path, *path.parents) if str(each) in kinds), "")

    return sorted(path for path in paths if kind_of(Path(os.path.realpath(path))) in ("tmpfs", "ramfs", "devtmpfs"))


def cgroups(root: Path = Path("/")) -> str:
    """The cgroup version that slurmd could confine jobs with, or an empty string."""
    mount = root / "sys/fs/cgroup"
    # A container may show controllers that its engine never delegated.
    if (root / "run/systemd/container").exists():
        return ""
    if (mount / "cgroup.controllers").exists():
        has_controllers = {"cpuset", "memory"} <= set((mount / "cgroup.controllers").read_text().split())
        # Slurm asks systemd for its scope over D-Bus.
        return "v2" if has_controllers and (root / "run/dbus/system_bus_socket").exists() else ""
    writable = all(os.access(mount / name / "tasks", os.W_OK) for name in ("cpuset", "devices", "freezer", "memory"))
    return "v1" if writable else ""


def gpus(root: Path = Path("/")) -> list[Gpu]:
    """In the order of their device files. One without such a file is left out, because slurmd would die of it."""
    found = [gpu for gpu in (*_nvidia(root), *_amd(root)) if (root / gpu["file"].lstrip("/")).exists()]
    return sorted(found, key=lambda gpu: (gpu["file"].rstrip("0123456789"), len(gpu["file"]), gpu["file"]))


def _nvidia(root: Path) -> Iterator[Gpu]:
    for path in root.glob("proc/driver/nvidia/gpus/*/information"):
        fields = dict(re.findall(r"(?m)^([^:\n]+):[ \t]*(.*?)\s*$", _text(path)))
        if "Device Minor" in fields and fields.get("GPU Excluded") != "Yes":
            yield {"type": _type(fields.get("Model", "")) or "nvidia", "file": f"/dev/nvidia{fields['Device Minor']}"}


def _amd(root: Path) -> Iterator[Gpu]:
    """The compute driver lists the processors too, which have no SIMD units."""
    for path in root.glob("sys/class/kfd/kfd/topology/nodes/*/properties"):
        fields = {name: int(number) for name, number in re.findall(r"(?m)^(\w+) (\d+)$", _text(path))}
        if fields.get("simd_count") and fields.get("drm_render_minor"):
            device, target = f"renderD{fields['drm_render_minor']}", fields.get("gfx_target_version", 0)
            # Only some boards know their product name.
            product = _type(_text(root / "sys/class/drm" / device / "device/product_name"))
            architecture = f"gfx{target // 10000}{target // 100 % 100:x}{target % 100:x}" if target else "amd"
            yield {"type": product or architecture, "file": f"/dev/dri/{device}"}


def _type(model: str) -> str:
    """As Slurm's AutoDetect spells it, less what a Gres setting cannot hold."""
    return re.sub(r"[^a-z0-9.-]+", "_", model.lower()).strip("_")


def _text(path: Path) -> str:
    """A GPU that has fallen off its bus fails to answer."""
    with contextlib.suppress(OSError):
        return path.read_text(encoding="ascii", errors="replace")
    return ""
