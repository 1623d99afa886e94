"""Runs a function on a throw-away view of this host, from which nothing that it starts can change or contact anything.

Every file system is seen through an overlay whose changes stay in memory. That also cuts off UNIX sockets and named
pipes, which namespaces leave open. The kernel discards it all when the last process ends, however that happens.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import json
import os
import re
import resource
import select
import shutil
import signal
import socket
import stat
import struct
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn, TypeVar, cast

from .commands import HostError, NoAnswer, explained, is_caller_gone

Answer = TypeVar("Answer")

# The host's only address besides 127.0.0.1. With that alone, the C library resolves no name.
OWN_ADDRESS = "127.0.0.2"
# Every other name resolves to this address, to which there is no route.
_NOWHERE = "192.0.2.1"
_SCRATCH = Path("/dev/shm")
_ROOT = _SCRATCH / "root"
_KERNEL_MOUNT = re.compile(r"/(proc|sys|dev)(/|$)")
_DEVICES = ("null", "zero", "full", "random", "urandom")
# Users and groups must still resolve.
_USER_DATABASES = ("/run/nscd/socket", "/run/nslcd/socket", "/var/lib/sss/pipes/nss", "/run/samba/winbindd/pipe")
_USER_SERVICES = Path("/run/systemd/userdb")

# From the kernel's headers.
_NEW_MOUNTS, _NEW_HOSTNAME, _NEW_IPC, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x4000000, 0x8000000, 0x20000000, 0x40000000
_READ_ONLY, _NO_SETUID, _NO_DEVICES, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 2, 4, 32, 0x1000, 0x4000, 0x40000
_SET_DEATH_SIGNAL, _DROP_CAPABILITY, _SET_NO_NEW_PRIVILEGES = 1, 24, 38
_SET_INTERFACE_FLAGS, _SET_INTERFACE_ADDRESS, _INTERFACE_UP = 0x8914, 0x8916, 1
# What a daemon needs to own its files, change its user, set its limits and listen: CAP_CHOWN and so on.
_KEPT_CAPABILITIES = {0, 1, 3, 5, 6, 7, 10, 24}

_libc = ctypes.CDLL(None, use_errno=True)


class SandboxError(HostError):
    """The function did not run, or has failed."""


def run_sandboxed(function: Callable[[], Answer], sockets: Iterable[str], seconds: float) -> Answer:
    """The answer must be fit for JSON. Of the host's UNIX sockets, only `sockets` and the user databases stay open."""
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        _in_child(writer, lambda: _in_namespaces(writer, function, sockets))
    os.close(writer)
    try:
        said = _read_until_closed(reader, seconds)
    finally:
        os.close(reader)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    if not said.endswith(b"\n"):
        raise NoAnswer("the sandbox was killed")
    is_answer, answer = json.loads(said)
    if not is_answer:
        raise SandboxError(answer)
    return cast(Answer, answer)


def _read_until_closed(reader: int, seconds: float) -> bytes:
    deadline, chunks = time.monotonic() + seconds, []
    while time.monotonic() < deadline and not is_caller_gone():
        if select.select([reader], [], [], 0.2)[0]:
            chunks.append(os.read(reader, 1 << 20))
            if not chunks[-1]:
                return b"".join(chunks)
    raise NoAnswer(f"the sandbox did not finish within {seconds:g} seconds")


def _in_child(writer: int, body: Callable[[], None]) -> NoReturn:
    """A child dies with its parent, and never returns into the parent's code."""
    try:
        _call("prctl", _SET_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
        body()
    except Exception as failure:
        _send(writer, False, explained(failure))
    finally:
        os._exit(0)


def _send(writer: int, is_answer: bool, answer: object) -> None:
    with open(writer, "w", encoding="utf-8") as stream:
        stream.write(json.dumps([is_answer, answer]) + "\n")


def _in_namespaces(writer: int, function: Callable[[], object], sockets: Iterable[str]) -> None:
    def as_first_process() -> None:
        _isolate(sockets)
        _send(writer, True, function())

    try:
        _call("unshare", _NEW_MOUNTS | _NEW_HOSTNAME | _NEW_IPC | _NEW_PIDS | _NEW_NETWORK)
    except OSError as failure:
        raise HostError(f"root may not create namespaces here, as in a container ({failure.strerror})") from None
    if not os.fork():
        _in_child(writer, as_first_process)
    # The first process of a namespace ends only after all the others have.
    os.wait()


def _isolate(sockets: Iterable[str]) -> None:
    # If memory runs out, the kernel kills these processes and not the host's own.
    Path("/proc/self/oom_score_adj").write_text("1000")
    # The host's own crash handler would store a core, with the keys in it. Only this size turns that off.
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_CORE, (1, 1))
    _mount("none", "/", "", _RECURSIVE | _PRIVATE)
    mount_points = _mount_points()
    _mount("tmpfs", _SCRATCH, "tmpfs", options="mode=700")
    _ROOT.mkdir()
    _overlay("/", 0)
    for number, point in enumerate(mount_points, 1):
        # One that cannot be overlaid is left out.
        with contextlib.suppress(OSError):
            _overlay(point, number)
    _mount_kernel_files()
    for path in (*sockets, *_USER_DATABASES, *map(str, _USER_SERVICES.glob("*"))):
        with contextlib.suppress(OSError):
            _lend(os.path.realpath(path), stat.S_ISSOCK)
    os.chroot(_ROOT)
    os.chdir("/")
    _start_network()
    _call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    for capability in set(range(int(Path("/proc/sys/kernel/cap_last_cap").read_text()) + 1)) - _KEPT_CAPABILITIES:
        _call("prctl", _DROP_CAPABILITY, capability, 0, 0, 0)


def _mount_points() -> list[str]:
    """Parents come first. Looking into an automounter's folder would make it mount something."""
    kinds = {}
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        point = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), line.split(b" ")[4])
        kinds[os.fsdecode(point)] = line.partition(b" - ")[2].split(b" ")[0]
    return sorted(p for p, kind in kinds.items() if p != "/" and kind != b"autofs" and not _KERNEL_MOUNT.match(p))


def _overlay(point: str, number: int) -> None:
    status, target = os.stat(point), f"{_ROOT}{point}"
    if not stat.S_ISDIR(status.st_mode):
        if stat.S_ISREG(status.st_mode):
            shutil.copyfile(point, target)
        return
    lower, upper, work = (_SCRATCH / f"{name}{number}" for name in ("lower", "upper", "work"))
    # The link's name needs no quoting among the options.
    lower.symlink_to(point)
    work.mkdir()
    upper.mkdir()
    os.chown(upper, status.st_uid, status.st_gid)
    upper.chmod(stat.S_IMODE(status.st_mode))
    _mount("overlay", target, "overlay", _NO_SETUID | _NO_DEVICES, f"lowerdir={lower},upperdir={upper},workdir={work}")


def _mount_kernel_files() -> None:
    _mount("proc", _ROOT / "proc", "proc", _READ_ONLY)
    _mount("sysfs", _ROOT / "sys", "sysfs", _READ_ONLY)
    _mount("tmpfs", _ROOT / "dev", "tmpfs", options="mode=755")
    for name in _DEVICES:
        (_ROOT / "dev" / name).touch()
        _lend(f"/dev/{name}", stat.S_ISCHR)
    for name, target in (("fd", ""), ("stdin", "0"), ("stdout", "1"), ("stderr", "2")):
        (_ROOT / "dev" / name).symlink_to(f"/proc/self/fd/{target}")
    (_ROOT / "dev/shm").mkdir()
    (_ROOT / "dev/shm").chmod(0o1777)


def _lend(path: str, has_right_type: Callable[[int], bool]) -> None:
    """Makes one of the host's sockets or devices usable. It cannot be removed, or given another owner or mode."""
    if has_right_type(os.stat(path).st_mode):
        _mount(path, f"{_ROOT}{path}", "", _BIND)
        try:
            _mount("none", f"{_ROOT}{path}", "", _BIND | _REMOUNT | _READ_ONLY)
        except OSError as failure:
            raise HostError(explained(failure)) from None


def _start_network() -> None:
    """Only loopback comes up. A name server of our own answers for every name, so that none seems to be unknown."""
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    fcntl.ioctl(server, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))
    address = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(OWN_ADDRESS))
    fcntl.ioctl(server, _SET_INTERFACE_ADDRESS, address)
    server.bind((OWN_ADDRESS, 53))
    threading.Thread(target=_answer_every_name, args=[server], daemon=True).start()
    for name, text in (
        ("/etc/resolv.conf", f"nameserver {OWN_ADDRESS}\n"),
        ("/etc/hosts", f"127.0.0.1 localhost\n{OWN_ADDRESS} {socket.gethostname()}\n"),
    ):
        Path(name).unlink(missing_ok=True)
        Path(name).write_text(text)
        Path(name).chmod(0o644)


def _answer_every_name(server: socket.socket) -> None:
    while True:
        query, asker = server.recvfrom(512)
        question = query[12 : query.index(0, 12) + 5]
        wants_ipv4 = question.endswith(b"\0\1\0\1")
        record = struct.pack("!HHHIH4s", 0xC00C, 1, 1, 60, 4, socket.inet_aton(_NOWHERE)) if wants_ipv4 else b""
        server.sendto(query[:2] + struct.pack("!5H", 0x8180, 1, wants_ipv4, 0, 0) + question + record, asker)


def _mount(source: str, target: str | Path, kind: str, flags: int = 0, options: str = "") -> None:
    try:
        _call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), flags, options.encode())
    except OSError as failure:
        raise OSError(failure.errno, failure.strerror, f"mounting {kind or source}") from None


def _call(name: str, *arguments: int | bytes) -> None:
    if getattr(_libc, name)(*(ctypes.c_ulong(each) if isinstance(each, int) else each for each in arguments)):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
