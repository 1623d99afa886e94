"""Asks the LDAP servers in sssd.conf what sssd cannot be asked: who has a primary group, and whether they answer.

It goes through libldap, which sssd itself needs, and binds as sssd does. A name from here only says whom to look up.
"""

from __future__ import annotations

import configparser
import contextlib
import ctypes
import ctypes.util
import glob
import re
import socket
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from ctypes import POINTER, byref, c_char_p, c_int, c_long, c_void_p
from urllib.parse import urlsplit

_SECONDS = 6
_TERMS_PER_SEARCH = 200
_PORTS = {"ldap": 389, "ldaps": 636}
# Before OpenLDAP 2.6 the library has its release in its name.
_LIBRARY_NAMES = ("ldap", "ldap-2.5", "ldap-2.4")
# From ldap.h.
_SUBTREE, _SIZE_LIMIT_EXCEEDED = 2, 4
_OPT_REFERRALS, _OPT_PROTOCOL_VERSION, _OPT_TIMEOUT, _OPT_NETWORK_TIMEOUT = 0x8, 0x11, 0x5002, 0x5005
_OPT_REQUIRE_CERT, _OPT_NEW_CONTEXT = 0x6006, 0x600F
_TLS_FILES = {"ldap_tls_cacert": 0x6002, "ldap_tls_cacertdir": 0x6003, "ldap_tls_cert": 0x6004, "ldap_tls_key": 0x6005}
_CERTIFICATE_CHECKS = {"never": 0, "hard": 1, "demand": 2, "allow": 3, "try": 4}
Entry = dict[str, list[str]]


class Sssd:
    def __init__(self) -> None:
        config = configparser.ConfigParser(interpolation=None, strict=False, delimiters=("=",))
        with contextlib.suppress(configparser.Error, UnicodeError):
            config.read(["/etc/sssd/sssd.conf", *sorted(glob.glob("/etc/sssd/conf.d/*.conf"))], encoding="utf-8")
        listed = _items(config.get("sssd", "domains", fallback=""))
        domains = {name[len("domain/") :]: config[name] for name in config.sections() if name.startswith("domain/")}
        self._domains = [
            _Domain(name, own) for name, own in domains.items() if _is_on(own, "enabled", default=name in listed)
        ]
        self.ignores_members = any(_is_on(each.settings, "ignore_group_members") for each in self._domains)

    @property
    def is_silent(self) -> bool:
        """Whether no server of some domain takes a connection, so that sssd answers from its cache."""
        return any(domain.is_silent for domain in self._domains)

    @property
    def is_whole(self) -> bool:
        """Whether the searches so far have seen all that sssd would."""
        return bool(self._domains) and all(domain.is_whole for domain in self._domains)

    def users_by_gid(self, gids: Collection[int]) -> dict[int, set[str]]:
        found: dict[int, set[str]] = defaultdict(set)
        for domain in self._domains:
            gid = domain.settings.get("ldap_user_gid_number", "gidNumber")
            for entry in domain.search("user", gid, list(map(str, gids)), domain.user_name, gid):
                for number in filter(str.isdecimal, entry[gid]):
                    found[int(number)].update(map(domain.unix_name, entry[domain.user_name][:1]))
        return found

    def members(self, group: str) -> set[str]:
        """A member is listed by name, or by a distinguished name that mostly starts with it."""
        found = set()
        for domain in self._domains:
            key = domain.settings.get("ldap_group_name", "cn")
            own = domain.settings.get("ldap_group_member", "uniqueMember")
            for entry in domain.search("group", key, [domain.ldap_name(group)], "memberUid", "member", own):
                for text in (text for texts in entry.values() for text in texts):
                    found.add(domain.unix_name(text.partition(",")[0].rpartition("=")[2]))
        return found

    def deleted(self, users: set[str]) -> set[str]:
        """Those of whom the servers say that there is no such user."""
        present = {
            domain.unix_name(name).lower()
            for domain in self._domains
            for entry in domain.search("user", domain.user_name, list(map(domain.ldap_name, users)), domain.user_name)
            for name in entry[domain.user_name]
        }
        return {name for name in users if name.lower() not in present} if self.is_whole else set()


class _Domain:
    def __init__(self, name: str, settings: Mapping[str, str]) -> None:
        self.settings = settings
        self.user_name = settings.get("ldap_user_name", "uid")
        self._suffix = f"@{name}" if _is_on(settings, "use_fully_qualified_names") else ""
        self._keeps_case = settings.get("case_sensitive", "true").lower() != "false"
        # Servers that DNS or Kerberos stands before, and numbers that sssd works out itself, are sssd's alone.
        is_plain = settings.get("id_provider") == "ldap" and not _is_on(settings, "ldap_id_mapping")
        listed = _items(f"{settings.get('ldap_uri', '_srv_')},{settings.get('ldap_backup_uri', '')}")
        self._uris = [uri for uri in listed if uri != "_srv_"] if is_plain else []
        self._uri = next(filter(_takes_connections, self._uris), "")
        self.is_silent = bool(self._uris) and not self._uri and "_srv_" not in listed
        self.is_whole = bool(self._uri)

    def unix_name(self, name: str) -> str:
        return (name if self._keeps_case else name.lower()) + self._suffix

    def ldap_name(self, name: str) -> str:
        return name.removesuffix(self._suffix)

    def search(self, kind: str, key: str, values: list[str], *wanted: str) -> list[Entry]:
        """The users or groups whose `key` is one of the values."""
        if not (self._uri and values):
            return []
        usual = "posixAccount" if kind == "user" else "posixGroup"
        of_kind = f"(objectClass={self.settings.get(f'ldap_{kind}_object_class', usual)})"
        terms = [f"({key}={_escaped(value)})" for value in values]
        entries = []
        try:
            with contextlib.closing(_Connection(self._uri, self.settings)) as server:
                self.is_whole &= server.bind()
                for base in self._bases(kind, server):
                    for start in range(0, len(terms), _TERMS_PER_SEARCH):
                        entries += self._found(server, base, of_kind, terms[start : start + _TERMS_PER_SEARCH], wanted)
        except OSError:
            self.is_whole = False
        return entries

    def _found(
        self, server: _Connection, base: str, kind: str, terms: list[str], wanted: tuple[str, ...]
    ) -> list[Entry]:
        """A server gives only so many entries at a time, so a search that has more is halved."""
        code, entries = server.search(base, _SUBTREE, f"(&{kind}(|{''.join(terms)}))", wanted)
        if code == _SIZE_LIMIT_EXCEEDED and len(terms) > 1:
            halves = (terms[: len(terms) // 2], terms[len(terms) // 2 :])
            return [entry for half in halves for entry in self._found(server, base, kind, half, wanted)]
        self.is_whole &= code == 0
        return entries

    def _bases(self, kind: str, server: _Connection) -> list[str]:
        """sssd writes several as base?scope?filter?base and so on, and with none takes the server's own."""
        if text := self.settings.get(f"ldap_{kind}_search_base") or self.settings.get("ldap_search_base"):
            return text.split("?")[::3]
        __, entries = server.search("", 0, "(objectClass=*)", ("namingContexts",))
        return [base for entry in entries for base in entry["namingContexts"]] or [""]


class _Connection:
    """Raises OSError where libldap is missing."""

    def __init__(self, uri: str, settings: Mapping[str, str]) -> None:
        if not (path := next(filter(None, map(ctypes.util.find_library, _LIBRARY_NAMES)), None)):
            raise OSError("libldap is not installed")
        self._uri, self._settings, self._handle = uri, settings, c_void_p()
        self._library = library = ctypes.CDLL(path)
        library.ldap_first_entry.restype = library.ldap_next_entry.restype = c_void_p
        library.ldap_get_values.restype = POINTER(c_char_p)
        if library.ldap_initialize(byref(self._handle), uri.encode()):
            raise OSError(f"libldap does not take {uri}")
        check = _CERTIFICATE_CHECKS.get(settings.get("ldap_tls_reqcert", "").lower(), _CERTIFICATE_CHECKS["hard"])
        options = {
            _OPT_PROTOCOL_VERSION: byref(c_int(3)),
            _OPT_REFERRALS: None,
            **dict.fromkeys((_OPT_TIMEOUT, _OPT_NETWORK_TIMEOUT), (c_long * 2)(_SECONDS, 0)),
            _OPT_REQUIRE_CERT: byref(c_int(check)),
            **{number: settings[name].encode() for name, number in _TLS_FILES.items() if name in settings},
            _OPT_NEW_CONTEXT: byref(c_int(0)),
        }
        for number, value in options.items():
            library.ldap_set_option(self._handle, number, value)

    def bind(self) -> bool:
        """Returns whether it has bound as sssd does. The password is never sent less safely than sssd sends it."""
        settings = self._settings
        name, password = settings.get("ldap_default_bind_dn", ""), settings.get("ldap_default_authtok", "")
        # The default of this setting depends on sssd's release.
        starts_tls = self._uri.startswith("ldap:") and _is_on(settings, "ldap_id_use_start_tls", default=bool(password))
        if starts_tls and self._library.ldap_start_tls_s(self._handle, None, None):
            return False
        if "ldap_sasl_mech" in settings or settings.get("ldap_default_authtok_type", "password") != "password":
            return False
        return not password or not self._library.ldap_simple_bind_s(self._handle, name.encode(), password.encode())

    def search(self, base: str, scope: int, text: str, wanted: tuple[str, ...]) -> tuple[int, list[Entry]]:
        """LDAP's result code, and the entries."""
        library, result = self._library, c_void_p()
        names = (c_char_p * (len(wanted) + 1))(*(name.encode() for name in wanted), None)
        code = library.ldap_search_ext_s(
            self._handle, base.encode(), scope, text.encode(), names, 0, None, None, None, 0, byref(result)
        )
        entries = []
        entry = result.value and library.ldap_first_entry(self._handle, result)
        while entry:
            entries.append({name: list(self._values(c_void_p(entry), name)) for name in wanted})
            entry = library.ldap_next_entry(self._handle, c_void_p(entry))
        library.ldap_msgfree(result)
        return code, entries

    def close(self) -> None:
        self._library.ldap_unbind_ext_s(self._handle, None, None)

    def _values(self, entry: c_void_p, name: str) -> Iterator[str]:
        if values := self._library.ldap_get_values(self._handle, entry, name.encode()):
            for index in range(self._library.ldap_count_values(values)):
                yield values[index].decode(errors="replace")
            self._library.ldap_value_free(values)


def _takes_connections(uri: str) -> bool:
    parts = urlsplit(uri)
    with contextlib.suppress(OSError, ValueError):
        if parts.scheme != "ldapi":
            socket.create_connection((parts.hostname, parts.port or _PORTS.get(parts.scheme, 0)), _SECONDS).close()
        return True
    return False


def _escaped(text: str) -> str:
    return re.sub(r"[\\*()]", lambda found: f"\\{ord(found[0]):02x}", text)


def _is_on(settings: Mapping[str, str], name: str, default: bool = False) -> bool:
    return settings[name].lower() == "true" if name in settings else default


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()
