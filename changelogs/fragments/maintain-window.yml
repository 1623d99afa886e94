minor_changes:
  - slurm - ``slurm_maintain_nodes`` takes inventory groups.
  - slurm - ``maintain`` works on each node once it is free, with at most ``slurm_maintain_batch`` out of service. One long job no
    longer holds up a whole batch.
  - slurm - ``maintain`` holds only its own nodes. Backups, changes of accounts, and repairs or maintenance of other nodes go on
    meanwhile.
bugfixes:
  - slurm - ``maintain`` looks for jobs again just before a reboot, so a node that somebody has resumed loses none.
  - slurm - ``site`` and ``doctor`` name the nodes that a failed or killed ``maintain`` has left drained.
