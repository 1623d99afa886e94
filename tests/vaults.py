"""Inventories in which every value comes from a vault, and the search for those values."""

import base64
import json
import re
from pathlib import Path

from ansible.parsing.vault import VaultLib, VaultSecret

PASSWORD = "the vault's own"
SECRETS = [("default", VaultSecret(PASSWORD.encode()))]
# Every secret word starts with it.
MARK = "zqx"
WAYS = ("inline", "file", "jinja")


def encrypted(text):
    return VaultLib(SECRETS).encrypt(str(text)).decode()


def inline(text):
    return f"!vault {json.dumps(encrypted(text))}"


def unlock(site):
    """Gives the site's playbooks the vault's password."""
    site.env["ANSIBLE_VAULT_PASSWORD_FILE"] = str(site.write("../vault-password", PASSWORD))
    return site


def write_vaulted(site, variables, way, folder="group_vars/all"):
    """With `inline` and `jinja` only the marked texts are vaulted, and with `file` all that is written."""
    named = {}

    def flow(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{json.dumps(key)}: {flow(each)}" for key, each in value.items()) + "}"
        if isinstance(value, list):
            return f"[{', '.join(map(flow, value))}]"
        if way == "file" or not (isinstance(value, Secret) or MARK in str(value).lower()):
            return json.dumps(value)
        if way == "inline":
            return inline(value)
        named[f"vault_{len(named)}"] = value
        return f'"{{{{ vault_{len(named) - 1} }}}}"'

    text = "".join(f"{name}: {flow(value)}\n" for name, value in variables.items())
    site.write(f"{folder}/settings.yml", encrypted(text) if way == "file" else text)
    site.write(f"{folder}/vault.yml", encrypted(json.dumps(named)))


class Secret(str):
    """A value to vault that cannot carry the mark, such as a time."""

    __slots__ = ()


def leaks(text, *others):
    """The lines that hold a marked word or one of the others, also in base64."""
    forms = [MARK, *others]
    # The mark has three letters, so its base64 alone would be found by chance.
    decoded = (base64.b64decode(run[: len(run) // 4 * 4]) for run in re.findall(r"[A-Za-z0-9+/]{24,}", text))
    lines = [*text.splitlines(), *(each.decode() for each in decoded if each.isascii())]
    found = re.compile(rf"(?i)(?<![a-z0-9+])(?:{'|'.join(map(re.escape, forms))})")
    return [line[:300] for line in lines if found.search(re.sub(r"[A-Za-z0-9+/]{60,}", "", line))]


def leaks_in(folder, *others):
    """In the names and the contents of the files. An encrypted file is noise, in which three letters may occur."""
    paths = list(Path(folder).rglob("*"))
    contents = (path.read_bytes() for path in paths if path.is_file())
    texts = (run.decode() for content in contents for run in re.findall(rb"[\t\n -~]{16,}", content))
    return leaks("\n".join([*map(str, paths), *texts]), *others)
