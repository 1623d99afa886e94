"""StoragePass: (kept), on the database host."""

import base64

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import storage
from ansible_collections.batchyard.cluster.plugins.module_utils._host.commands import HostError
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.node import password
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.desired.resources import ManagedPath

PLANNED = b"DbdHost=db\nStoragePass=(kept)\n"


def filled(live):
    return base64.b64decode(password.filled(ManagedPath(str(live), content=PLANNED).request)["content"])


@pytest.mark.parametrize("written", ["plain", "a/b-c.d=e", "a\\#b\\\\", '"two words"', "password", "caf\u00e9"])
def test_a_kept_password_stays_as_it_is_written_and_the_file_then_counts_as_converged(tmp_path, monkeypatch, written):
    monkeypatch.setattr(storage, "HOME", tmp_path / "records")
    live = tmp_path / "slurmdbd.conf"
    live.write_text("StoragePass=earlier\nInclude more.conf\n")
    (tmp_path / "more.conf").write_text(f" storagepass = {written}  # why\r\n#StoragePass=no\n")
    live.write_bytes(filled(live))
    assert live.read_text() == f"DbdHost=db\nStoragePass={written} # (kept)\n"
    assert filled(live) == live.read_bytes()
    assert password.digest_without_password(live) == storage.digest(PLANNED)


@pytest.mark.parametrize("text", [b"", b"StoragePass=half\\\nof_it\n", b"StoragePass=caf\xe9\n"])
def test_no_password_is_made_up_where_there_is_none_to_keep(tmp_path, text):
    (tmp_path / "slurmdbd.conf").write_bytes(text)
    with pytest.raises(HostError, match="no password on one line to keep"):
        filled(tmp_path / "slurmdbd.conf")
