---
minor_changes:
  - slurm - Messages and task names use plainer words. The summary line ``Left behind:`` is now ``Not updated:``, and the
    tasks ``Survey ...`` and ``Prove ...`` are now ``Read ...`` and ``Verify ...``.
  - slurm - A run that is refused or fails says what state the cluster is in, and what to do next.
bugfixes:
  - slurm - A run that fails after jobs were lost no longer says only ``The change failed.`` in place of its outcome.
