---
breaking_changes:
  - >-
    slurm - On a cluster that has run, a plan needs its id if it renames the cluster, takes a host from another cluster,
    turns off accounting, the enforcing of limits or the confining of jobs, removes every declared partition, or removes
    more than a tenth, and more than five, of the nodes or users. To make such a change, run the command that the
    refusal prints, which adds ``-e slurm_plan_id=ID``. A pipeline can read the id from ``--check``. Hosts that leave
    through ``slurm_retired`` need no id.
  - >-
    slurm, munge, yarn - A variable whose name is nearly one of the collection's is an error if nothing reads it and its
    value would do for the real variable. So is such a group, if the real group lacks one of its hosts. Run ``render`` to
    find them. Correct each name, or list it in ``slurm_own_names`` or ``yarn_own_names`` to keep it.
bugfixes:
  - slurm - Where a local connection takes the controller's tasks to a node, as under ansible-pull, the error says so.
