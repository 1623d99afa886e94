---
minor_changes:
  - >-
    slurm - The plan and ``diff`` say who gains or loses an account, a partition, a QOS or a privilege, and which limits
    change.
  - >-
    slurm - Warnings name accounts, QOS, partitions and Unix groups that nothing defines, and policy that has no effect,
    such as Fairshare without PriorityWeightFairshare.
bugfixes:
  - >-
    slurm - A run names the users whose jobs a change would keep from starting, as with ``MaxJobs=0``.
  - >-
    slurm - The warning ``jobs-stranded`` also names pending jobs that lose their QOS, and heterogeneous jobs under
    sched/builtin.
  - >-
    slurm - A DefaultQOS that its association may not use is refused before anything changes.
breaking_changes:
  - >-
    slurm - A change after which nobody's job without options could start is refused, also where another partition or
    QOS would still start it, and where AllowQos or DenyQos is the cause. If that is meant, give the options that jobs
    need in ``slurm_proof_job``, or run once with ``-e slurm_allow_lockout=true``.
  - >-
    slurm - A partition that names an account or QOS which does not exist is refused where Slurm would admit more people
    for it. Correct the name, declare it, or take it off the partition.
