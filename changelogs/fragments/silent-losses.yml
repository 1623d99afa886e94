breaking_changes:
  - adopt - A password in YARN's properties is no longer copied into the inventory. Define the vaulted variable that the warning
    ``adopt-password-needed`` names. That code replaces ``adopt-copies-password``.
  - slurm - Beside the groups of galaxyproject.slurm, a host that has ``slurm_roles`` but none of Slurm's groups is an error. It
    used to be left out in silence. Add it to a group, or remove its ``slurm_roles``.
bugfixes:
  - rotate_keys - On a large cluster slurmctld is stopped while the hosts switch keys. A switch that outlasted SlurmdTimeout
    used to take nodes down and end their jobs.
