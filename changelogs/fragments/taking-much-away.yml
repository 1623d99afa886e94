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
  - >-
    slurm - A cluster that confines its jobs refuses a new node without usable cgroups, where it used to stop confining
    every job. Enable cgroups on that node, or set ``ProctrackType``.
  - >-
    slurm - Each partition's DefMemPerCPU follows from its own nodes, so a small node no longer lowers it for the whole
    cluster. A running cluster keeps the figures that it has, but ``render`` and a new cluster give a partition of larger
    nodes more. To have one figure everywhere, set ``DefMemPerCPU`` in ``slurm_config``.
  - >-
    slurm - Two ``slurm_files`` with the same ``setting`` are an error where Slurm takes one program. Only the later one
    ran, so remove ``setting`` from the other.
bugfixes:
  - slurm - rotate_keys refuses an inventory that lacks a working node, which it would lock out.
  - slurm - Where no topology is the ``cluster_default``, a new or renamed file no longer changes which one Slurm uses.
  - slurm - Where a local connection takes the controller's tasks to a node, as under ansible-pull, the error says so.
