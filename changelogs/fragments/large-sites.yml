---
minor_changes:
  - >-
    slurm - Runs of ``site`` that repair different nodes, and change no shared file, go on side by side. After one is killed,
    the next restarts only those nodes' daemons.
  - >-
    slurm - From Slurm 24.11, new nodes' lines in gres.conf and in the topology take a reconfigure, and no restart. So
    adding nodes to a configless cluster reaches only those nodes, the controller and the login hosts.
bugfixes:
  - slurm - A run whose ``--limit`` keeps a changed script from nodes says so, and is refused if slurm.conf changes too.
  - slurm - A configless node that misses a change or its rollback is told again, before it counts as failed.
  - slurm - A configless slurmd takes changes where ``SlurmdSpoolDir`` has ``%n``. Those nodes' slurmd restarts once.
