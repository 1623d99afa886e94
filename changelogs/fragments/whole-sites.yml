breaking_changes:
  - slurm - A vaulted TaskProlog, TaskEpilog, SrunProlog, SrunEpilog or cli_filter.lua needs a ``mode``. Without one it was
    readable only by SlurmUser, so it failed for every user. Take the secret out of it, or set ``mode`` to ``"0755"``.
bugfixes:
  - slurm - With auth/slurm, a cluster whose slurmdbd is on another host than slurmctld can be installed with its accounts in one
    run. Its controller gets sackd, so that sacctmgr works there while slurmctld is stopped.
  - slurm - A configless cluster can go from auth/slurm to munge, also in a rollback. Its nodes lose the slurm.key with which
    slurmd would ask for its files.
  - slurm - A rollback restores slurmdbd before slurmctld, also where the change had turned accounting off. slurmctld could die
    when it started first.
  - slurm - Before Slurm 23.11, slurmrestd starts on a cluster without accounting.
