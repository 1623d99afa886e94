"""A file that a variable names and that cannot be used is an error at that variable, with its cause."""

import errno
import os

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory import inventory as reading

from tests.in_process import run_on
from tests.unit.core.conftest import Rendering

SECRETS = [("default", VaultSecret(b"right"))]
USES = pytest.mark.parametrize(
    ("text", "code"),
    [("slurm_files: {a: {src: ../file}}", "file-invalid"), ("munge_key_file: ../file", "key-invalid")],
)


@USES
@pytest.mark.parametrize("start", [b"", b"$ANSIBLE_VAULT;1.1;AES256\n"])
def test_a_huge_file_is_refused_unread(inventory, tmp_path, text, code, start):
    (tmp_path / "file").write_bytes(start)
    # It is sparse, so it takes no room, and no machine could read it into memory.
    os.truncate(tmp_path / "file", 1 << 40)
    finding = inventory.render(all=text).only(code)
    assert finding.startswith("all.yml:1: error")
    assert "larger than 16 MiB" in finding or "more than 1024 bytes" in finding


@USES
def test_an_unreadable_file_gives_the_cause(inventory, tmp_path, monkeypatch, text, code):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    # A mode would not do, because root reads every file.
    monkeypatch.setattr(reading, "_start_of", refuse)
    (tmp_path / "file").touch()
    assert "../file, which cannot be read: Permission denied" in inventory.render(all=text).only(code)


def with_vault(inventory, text, secrets):
    inventory.write("group_vars/all.yml", text)
    return Rendering(run_on(inventory.folder, secrets=secrets))


@USES
@pytest.mark.parametrize(
    ("secrets", "length"), [([], None), ([("default", VaultSecret(b"wrong"))], None), (SECRETS, 61)]
)
def test_a_file_that_cannot_be_decrypted_gives_the_cause(inventory, tmp_path, text, code, secrets, length):
    (tmp_path / "file").write_bytes(VaultLib(SECRETS).encrypt(b"k" * 64)[:length])
    assert "../file, which cannot be decrypted: " in with_vault(inventory, text, secrets).only(code)


@pytest.mark.parametrize(("size", "codes"), [(1024, []), (1025, ["key-invalid"])])
def test_the_limit_of_a_vaulted_file_is_on_its_content(inventory, tmp_path, size, codes):
    (tmp_path / "file").write_bytes(VaultLib(SECRETS).encrypt(b"k" * size))
    assert [error.code for error in with_vault(inventory, "munge_key_file: ../file", SECRETS).errors] == codes


@pytest.mark.parametrize("name", ["prolog/10.sh", "prolog/a/10.sh", "slurm.conf/a"])
def test_a_file_cannot_be_the_folder_of_another(inventory, name):
    text = f"slurm_files:\n  {name}: {{content: a}}\n  prolog: {{content: a}}\n  prolog.d/a: {{content: a}}"
    assert f"all.yml:2: error: slurm_files.{name} needs the folder" in inventory.render(all=text).only("file-invalid")


@pytest.mark.parametrize(
    ("fields", "codes"),
    [("setting: TaskProlog", ["file-invalid"]), ('setting: TaskProlog, mode: "0755"', []), ("setting: Prolog", [])],
)
def test_a_vaulted_script_that_users_run_needs_a_mode(inventory, tmp_path, fields, codes):
    (tmp_path / "file").write_bytes(VaultLib(SECRETS).encrypt(b"#!/bin/sh\n"))
    rendering = with_vault(inventory, f"slurm_files: {{task.sh: {{src: ../file, {fields}}}}}", SECRETS)
    assert [error.code for error in rendering.errors] == codes
