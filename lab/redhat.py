"""Makes Debian 13 pass for Rocky 9, with real dnf and rpm, and with Slurm in test packages.

The programs are Debian's. The packages' names, units, users, folders and sample files follow each vendor's spec file.
So this tests the collection's code for the RedHat family, and says nothing about the vendors' own packages.
"""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Each source has the same programs under two versions, in REPOSITORIES/SOURCE/VERSION, so that there is an upgrade.
REPOSITORIES = "/srv/rpm"
VERSIONS = ("24.11.5", "24.11.6")
# The same programs once more, in packages that claim another release.
NEXT_RELEASE = "25.05.1"

_DEBIAN_PACKAGES = {
    "client": "slurm-client slurm-wlm-basic-plugins slurm-wlm-jwt-plugin",
    "slurmctld": "slurmctld",
    "slurmd": "slurmd",
    "slurmdbd": "slurmdbd slurm-wlm-mysql-plugin",
    "slurmrestd": "slurmrestd",
    "munge": "munge",
}
_DAEMONS = ("slurmctld", "slurmd", "slurmdbd", "slurmrestd")


class Package(NamedTuple):
    name: str
    # A key of _DEBIAN_PACKAGES, whose programs it holds.
    programs: str = ""
    header: Sequence[str] = ()
    # By path. Those in /etc/slurm are configuration files, which an upgrade keeps.
    files: Mapping[str, str] = {}
    folders: Sequence[str] = ()
    # By rpm's name for it, such as pre.
    scripts: Mapping[str, str] = {}


class Source(NamedTuple):
    main: Package
    # The names of the daemons' packages, and their units' [Service] lines.
    names: Mapping[str, str]
    services: Mapping[str, str]
    samples: Mapping[str, Mapping[str, str]] = {}


def _as_slurm(daemon: str) -> str:
    return f"User=slurm\nGroup=slurm\nRuntimeDirectory={daemon}\n"


_REST = (
    "User=slurmrestd\nGroup=slurmrestd\nEnvironment=SLURM_JWT=daemon SLURMRESTD_LISTEN=:6820\n"
    "ExecStart=/usr/sbin/slurmrestd $SLURMRESTD_OPTIONS"
)
_NODE = "KillMode=process\nDelegate=yes\n"
# The units of Slurm 23.11 and later, and those of 22.05, which EPEL 9 has.
_NEW_SERVICES = {
    "slurmctld": f"Type=notify\n{_as_slurm('slurmctld')}ExecStart=/usr/sbin/slurmctld --systemd $SLURMCTLD_OPTIONS",
    "slurmd": f"Type=notify\n{_NODE}RuntimeDirectory=slurm\nExecStart=/usr/sbin/slurmd --systemd $SLURMD_OPTIONS",
    "slurmdbd": f"{_as_slurm('slurmdbd')}ExecStart=/usr/sbin/slurmdbd -D -s $SLURMDBD_OPTIONS",
    "slurmrestd": _REST,
}
_OLD_SERVICES = {
    "slurmctld": "ExecStart=/usr/sbin/slurmctld -D -s $SLURMCTLD_OPTIONS",
    "slurmd": f"{_NODE}ExecStart=/usr/sbin/slurmd -D -s $SLURMD_OPTIONS",
    "slurmdbd": "ExecStart=/usr/sbin/slurmdbd -D -s $SLURMDBD_OPTIONS",
    "slurmrestd": _REST,
}
_PLAIN_NAMES = {daemon: f"slurm-{daemon}" for daemon in _DAEMONS}
_MAIN = Package("slurm", "client", ["Requires: munge"])

SOURCES = {
    "epel": Source(
        _MAIN._replace(
            files={
                "/etc/slurm/slurm.conf": "ClusterName=cluster\nSlurmctldHost=localhost\nNodeName=localhost CPUs=1\n",
                "/etc/slurm/cgroup.conf": "ConstrainCores=yes\n",
                "/etc/logrotate.d/slurm": "/var/log/slurm/* {\n  missingok\n  copytruncate\n}\n",
            },
            folders=["/var/log/slurm", "/var/spool/slurm/ctld", "/var/spool/slurm/d"],
        ),
        _PLAIN_NAMES,
        _OLD_SERVICES,
        {"slurmdbd": {"/etc/slurm/slurmdbd.conf": "DbdHost=localhost\nStorageUser=slurm\nStoragePass=password\n"}},
    ),
    "openhpc": Source(
        _MAIN._replace(
            name="slurm-ohpc",
            scripts={
                "pre": "getent group slurm || groupadd -r -g 202 slurm\nid slurm || useradd -r -u 202 -g slurm slurm",
                "post": "install -d -o slurm /var/spool/slurmctld",
            },
        ),
        {**{daemon: f"slurm-{daemon}-ohpc" for daemon in _DAEMONS}, "slurmrestd": "slurm-ohpc-slurmrestd"},
        _NEW_SERVICES,
    ),
    "schedmd": Source(_MAIN, _PLAIN_NAMES, _NEW_SERVICES),
}


def _unit(name: str, service: str, condition: str = "") -> dict[str, str]:
    text = (
        f"[Unit]\nConditionPathExists={condition}\n[Service]\nEnvironmentFile=-/etc/sysconfig/{name}\n{service}\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )
    return {f"/usr/lib/systemd/system/{name}.service": text}


# munge makes no key here. The other two stand for programs that are already in the image.
_SYSTEM_PACKAGES = (
    Package(
        "munge",
        "munge",
        ["Provides: /bin/sh"],
        _unit("munge", "Type=forking\nUser=munge\nRuntimeDirectory=munge\nExecStart=/usr/sbin/munged"),
        scripts={
            "pre": "id munge || useradd -r munge",
            "post": "install -d -m 700 -o munge -g munge /etc/munge /var/lib/munge /var/log/munge",
        },
    ),
    Package("logrotate"),
    Package("mariadb-server", folders=["/etc/my.cnf.d"]),
)

_UNPACK = r"""
set -e
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d
apt-get -qq update
apt-get -qq install --no-install-recommends dnf dnf-plugins-core rpm createrepo-c firewalld logrotate \
    mariadb-server $ALL >/dev/null
unpack() {
    stage=/stage/$1 && shift && mkdir -p $stage && cd $stage && apt-get -qq download "$@"
    for deb in *.deb; do dpkg-deb -x $deb . && rm $deb; done
    rm -rf etc var lib usr/share usr/lib/systemd usr/lib/tmpfiles.d usr/lib/sysusers.d
    for program in $(find . -type f -path '*/sbin/*-wlm'); do mv $program ${program%-wlm}; done
}
"""
# EL8's MariaDB has its programs only under MySQL's names.
_DISGUISE = r"""
systemctl disable mariadb firewalld
dpkg --purge --force-depends $ALL >/dev/null
for user in slurm munge slurmrestd; do userdel $user || true; groupdel $user || true; done 2>/dev/null
rm -rf /etc/slurm /etc/munge /var/lib/slurm /var/lib/munge /var/log/slurm /var/log/munge /stage /root/rpmbuild
mv /usr/bin/mariadb /usr/bin/mysql && mv /usr/bin/mariadb-dump /usr/bin/mysqldump
echo '#!/bin/sh' >/etc/mysql/debian-start
mkdir -p /etc/my.cnf.d && echo '!includedir /etc/my.cnf.d/' >>/etc/mysql/mariadb.cnf
apt-get clean
rm /var/lib/dpkg/status /etc/debian_version /etc/os-release /usr/sbin/policy-rc.d
printf 'NAME="Rocky Linux"\nID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.4"\n' >/etc/os-release
mkdir -p /etc/dnf/vars /etc/yum.repos.d /etc/rpm && echo 9 >/etc/dnf/vars/releasever
# Debian's package turns on plugins that RedHat ships apart, such as one that adds a repository of its own.
find /usr/lib/python3/dist-packages/dnf-plugins -name '*.py' ! -name versionlock.py -delete
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
# This plugin of Debian's rpm runs scriptlets in namespaces, which a container may not make.
echo '%__transaction_unshare %{nil}' >>/etc/rpm/macros
"""


def image_script() -> str:
    """Shell text that builds the image from Debian 13's."""
    steps = [f"ALL={shlex.quote(' '.join(_DEBIAN_PACKAGES.values()))}", _UNPACK]
    steps += [f"unpack {name} {packages}" for name, packages in _DEBIAN_PACKAGES.items()]
    steps += [*(_build(package, "1", "system") for package in _SYSTEM_PACKAGES), _index("system")]
    for name, source in SOURCES.items():
        for version in (*VERSIONS, NEXT_RELEASE):
            steps += [_build(package, version, f"{name}/{version}") for package in _packages(source)]
            steps.append(_index(f"{name}/{version}"))
    return "\n".join([*steps, "cd /", _DISGUISE, offer("system")])


def offer(repository: str) -> str:
    """Shell text that adds one of the repositories, such as epel/24.11.5, to a host's sources."""
    name = repository.replace("/", "-")
    return _write(
        f"/etc/yum.repos.d/{name}.repo",
        f"[{name}]\nname={name}\nbaseurl=file://{REPOSITORIES}/{repository}\ngpgcheck=0\n",
    )


def _packages(source: Source) -> list[Package]:
    packages = [source.main]
    for daemon, name in source.names.items():
        condition = "" if daemon == "slurmd" else f"/etc/slurm/{'slurmdbd' if daemon == 'slurmdbd' else 'slurm'}.conf"
        files = {**_unit(daemon, source.services[daemon], condition), **source.samples.get(daemon, {})}
        # Every vendor restarts a running daemon when its package is upgraded.
        scripts = {"postun": f"systemctl daemon-reload; systemctl try-restart {daemon} || :"}
        packages.append(Package(name, daemon, [f"Requires: {source.main.name} = %{{version}}"], files, (), scripts))
    return packages


def _build(package: Package, version: str, repository: str) -> str:
    spec = [
        *(f"%define {name} %{{nil}}" for name in ("__os_install_post", "debug_package")),
        "%define _build_id_links none\n%define _binary_payload w1.gzdio",
        f"Name: {package.name}\nVersion: {version}\nRelease: 1\nSummary: A test package\nLicense: GPL\nAutoReqProv: no",
        *package.header,
        "%description\nA test package.\n%install\ncp -a /stage/root/. %{buildroot}",
        *(f"%{name}\n{text}" for name, text in package.scripts.items()),
        "%files -f /stage/files" if package.programs else "%files",
        *(f"%dir {folder}" for folder in package.folders),
    ]
    return "\n".join(
        [
            "rm -rf /stage/root && mkdir /stage/root && cd /stage/root",
            *([f"cp -a /stage/{package.programs}/. ."] if package.programs else []),
            *(f"mkdir -p .{folder}" for folder in package.folders),
            *(_write(f".{path}", text) for path, text in package.files.items()),
            "find . ! -type d | sed 's/^.//; s|^/etc/slurm/|%config(noreplace) &|' >/stage/files",
            _write("/stage/spec", "\n".join(spec) + "\n"),
            f"rpmbuild --quiet -bb --define '_rpmdir {REPOSITORIES}/{repository}' /stage/spec >/dev/null",
        ]
    )


def _index(repository: str) -> str:
    return f"createrepo_c --quiet {REPOSITORIES}/{repository}"


def _write(path: str, text: str) -> str:
    return f"printf %s {shlex.quote(text)} | install -D -m 644 /dev/stdin {path}"
