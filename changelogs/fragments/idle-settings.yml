---
breaking_changes:
  - slurm - A ``StateSaveLocation`` that a reboot empties is refused, and doctor names it. That is one under ``/run``, ``/var/run``,
    ``/tmp`` or ``/dev/shm``, or on any tmpfs. Name a folder on a disk and run ``site``, which copies the state there and keeps
    the jobs.
  - slurm - A ``HealthCheckProgram`` in ``slurm_config`` runs every 300 seconds. Without ``HealthCheckInterval`` it never ran.
    To keep it off, remove it.
  - slurm - Files in ``plugstack.conf.d`` of ``slurm_files`` get a ``plugstack.conf`` that includes them, on each host that has none.
    Remove those whose plugins should not be loaded.
  - slurm - A program setting that names a folder, a file of ``slurm_files`` that cannot be run, or a pattern that misses the
    scripts in its folder is refused. So are a relative path where Slurm needs a full one, a key of ``acct_gather.conf`` whose
    plugin is not loaded, an invisible character in a name or around a value in YAML, and a comment after a value in an INI
    inventory. Correct the line that the error names.
minor_changes:
  - slurm_validate - Settings that do nothing without another one get a warning, throughout ``slurm.conf``, ``cgroup.conf`` and
    ``slurmdbd.conf``. So do an ``oci.conf`` that Slurm would reject, ``MaxArraySize`` above ``MaxJobCount``, and ``GANG`` on a partition.
  - slurm - A script or a fragment in ``slurm_files`` that nothing runs or includes gets a warning.
  - slurm - A host's full name stands for its node in partitions, NodeSets, switches, ``DownNodes``, ``SuspendExcNodes`` and
    ``slurm_gres_config``.
  - A message that refuses a variable shows its value, unless that is vaulted. One about broken YAML names an invisible character.
bugfixes:
  - slurm - A new ``StateSaveLocation`` also gets the scripts of the pending jobs.
  - slurm_validate - In a copy of ``/etc/slurm``, an Include by an absolute path reads the copy's file, which went unchecked.
  - No hint suggests a name of the opposite meaning, such as ``OverMemoryKill`` for ``NoOverMemoryKill``.
  - adopt - A ``slurmdbd.conf`` that states an ``AuthType`` or ``SlurmUser`` which ``slurm.conf`` leaves out is adopted.
  - adopt - What only an inventory refuses is reported once, at its own line.
