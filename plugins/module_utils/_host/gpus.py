"""A host's NVIDIA and AMD GPUs, as their kernel drivers list them. No vendor's program is needed."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from .messages import Gpu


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
