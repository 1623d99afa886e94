"""Gives a lab's hosts their users from slapd, through sssd with its default of listing none of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .hosts import Lab

BASE = "dc=lab"
# The primary group of a user who is given none. No group has this number.
NO_GROUP = 19999
_PASSWORD = "only-in-the-lab"
_INSTALL = "apt-get -qq update; DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends -y"
_SERVER = f"""set -e
echo 'slapd slapd/domain string lab
slapd slapd/password1 password {_PASSWORD}
slapd slapd/password2 password {_PASSWORD}' | debconf-set-selections
{_INSTALL} slapd ldap-utils
systemctl start slapd
"""
_CLIENT = f"""set -e
install -D -m 600 /dev/stdin /etc/sssd/sssd.conf
{_INSTALL} sssd-ldap sssd-tools libnss-sss
systemctl restart sssd
"""
_SSSD_CONF = f"""[sssd]
services = nss
domains = lab
[domain/lab]
id_provider = ldap
ldap_uri = ldap://{{server}}
ldap_search_base = {BASE}
ldap_id_use_start_tls = false
"""


class Directory:
    """Each change is seen at once on the hosts, whose caches it expires."""

    def __init__(self, lab: Lab, server: str, hosts: Sequence[str]) -> None:
        self._lab, self._server, self._hosts = lab, server, hosts

    def install(self) -> None:
        self._run(self._server, _SERVER)
        for host in self._hosts:
            self._run(host, _CLIENT, _SSSD_CONF.format(server=self._server))

    def add_users(self, uids: dict[str, int], gid: int = NO_GROUP) -> None:
        self.change(
            f"dn: uid={name},{BASE}\nchangetype: add\nobjectClass: account\nobjectClass: posixAccount\n"
            f"cn: {name}\nuidNumber: {uid}\ngidNumber: {gid}\nhomeDirectory: /tmp\nloginShell: /bin/sh\n"
            for name, uid in uids.items()
        )

    def add_group(self, name: str, gid: int, members: Iterable[str] = ()) -> None:
        listed = "".join(f"memberUid: {member}\n" for member in members)
        self.change([f"dn: cn={name},{BASE}\nchangetype: add\nobjectClass: posixGroup\ngidNumber: {gid}\n{listed}"])

    def remove_member(self, group: str, user: str) -> None:
        self.change([f"dn: cn={group},{BASE}\nchangetype: modify\ndelete: memberUid\nmemberUid: {user}\n"])

    def delete(self, name: str) -> None:
        """`name` is such as uid=ada or cn=course."""
        self.change([f"dn: {name},{BASE}\nchangetype: delete\n"])

    def change(self, records: Iterable[str]) -> None:
        """Applies records in LDIF."""
        self._run(self._server, f"ldapmodify -x -D cn=admin,{BASE} -w {_PASSWORD}", "\n".join(records))
        for host in self._hosts:
            self._run(host, "sss_cache --everything")

    def _run(self, host: str, command: str, stdin: str = "") -> None:
        done = self._lab.run(host, command, stdin=stdin)
        if done.returncode:
            raise RuntimeError(f"On {host}, this failed:\n{command}\n{done.stdout}{done.stderr}")
