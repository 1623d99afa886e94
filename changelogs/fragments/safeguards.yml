---
minor_changes:
  - slurm - A change is rehearsed on a sealed slurmctld with a copy of the saved state, with ``--check`` too. It is refused
    if slurmctld dies or loses work. ``slurm_rehearse`` turns that off.
  - slurm - Jobs and reservations are counted after a change. Lost work is named, and the change is rolled back.
  - slurm - A change after which no ordinary user's trial submission is accepted is rolled back. ``slurm_proof_user``,
    ``slurm_proof_job`` and ``slurm_allow_lockout`` are new.
  - slurm - A warning names the pending jobs that would never start after a change.
  - slurm - The plan lists the settings from scontrol that a run resets, and marks edits by hand. doctor gives their lines.
  - slurm - A rollback also puts back the earlier settings of accounts, users and QOS.
bugfixes:
  - slurm - A change is refused if it would lose a reservation, or end jobs through ``State``, ``RealMemory``,
    ``MaxJobCount``, ``SlurmdTimeout``, ``OverTimeLimit``, a limit on minutes, or a job's second partition.
  - slurm - A partition that was closed with scontrol stays closed.
  - slurm - Taking ``State`` DRAIN or DOWN out of the inventory resumes the node.
  - slurm - The test job uses any free CPU, and runs under a maintenance reservation.
  - slurm - A slurmd that hangs in a reconfigure no longer keeps the rollback from starting the next one.
  - slurm_validate - It warns of a default memory above the maximum.
  - slurm - Variables such as ``SQUEUE_USERS`` in root's environment no longer hide jobs.
