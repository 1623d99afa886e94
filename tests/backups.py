"""Small backups in format 1."""

import gzip
import io
import json
import tarfile

from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations.backup import archive

STATE = {"clustername": b"cluster|12", "job_state": bytes(300), "hash.7/job.7": None}
RECORD = {
    "format": 1,
    "cluster": "cluster",
    "slurm_version": "24.11.5",
    "time": 0,
    "record": {},
    "history": [],
    "accounts": {},
    "keys": {},
    "running_jobs": [7],
}


def state_file(files):
    """None stands for a folder."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.type, member.size = (tarfile.DIRTYPE, 0) if content is None else (tarfile.REGTYPE, len(content))
            tar.addfile(member, io.BytesIO(content or b""))
    return packed.getvalue()


def write_backup(folder, record=RECORD, state=STATE):
    parts = folder / "parts"
    parts.mkdir(exist_ok=True)
    (parts / "backup.json").write_text(json.dumps(record))
    (parts / "state.tar.gz").write_bytes(state_file(state))
    (parts / "accounting.sql.gz").write_bytes(gzip.compress(b"SELECT 1;"))
    (parts / "accounting.json").write_text(json.dumps({"format": 1, "created": 1, "last_job": 2}))
    archive.pack(parts, sorted(path.name for path in parts.iterdir()), folder / "backup.tar")
    return folder / "backup.tar"
