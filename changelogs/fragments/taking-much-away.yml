---
breaking_changes:
  - >-
    slurm - On a cluster that has run, a plan needs its id if it renames the cluster, takes a host from another cluster,
    turns off accounting, the enforcing of limits or the confining of jobs, removes every declared partition, or removes
    more than a tenth, and more than five, of the nodes or users. To make such a change, run the command that the
    refusal prints, which adds ``-e slurm_plan_id=ID``. A pipeline can read the id from ``--check``. Hosts that leave
    through ``slurm_retired`` need no id.
bugfixes:
  - slurm - Where a local connection takes the controller's tasks to a node, as under ansible-pull, the error says so.
