---
minor_changes:
  - adopt - ``adopt_host`` reads a running site through its controller, with its Includes, scripts, each node's
    ``gres.conf``, and its accounts, users and QOS. It changes nothing there.
  - slurm - A ``StoragePass`` of ``(kept)`` in ``slurmdbd_config`` keeps the password that the database host already has.
  - adopt - ``adopt_src`` also takes a ``sacctmgr dump``, and gives its accounts, users and QOS.
  - adopt - Groups are named after partitions and features, and a setting keeps its comment.
  - slurm - A line of ``slurm_gres_config`` whose ``NodeName`` is ``ALL`` also holds for dynamic nodes.
  - slurm_validate, yarn_validate - Warnings are shown, and not only returned.
  - slurm_validate - It finds ``gres.conf`` lines that stop slurmd or leave a node without its GPUs, plugins that lack
    their file, and a cluster name that is too long for the database. Inventories get the same findings.
  - slurm_validate - It reads ``job_container.conf``, and warns of settings that a daemon logs as an error or that keep a
    plain job from running. A default memory above its limit is now ``plain-job-fails`` where no job would start.
bugfixes:
  - slurm_validate - A type in ``Gres`` that ``gres.conf`` has in another letter case gets a warning, and
    ``TopologyPlugin=default`` is accepted from 25.05.
  - slurm - A CLOUD or FUTURE node whose devices ``gres.conf`` lacks, and shards that have a type only in ``Gres``, are
    warnings and no longer errors. ``Cores`` is not compared with a node that is yet to be measured.
  - slurm - The first run on a cluster that was set up by hand compares each node with its own ``gres.conf``, and follows
    an Include with ``%c``. It used to refuse such a cluster while jobs ran, or miss that a node's devices would change.
  - slurm - ``CryptoType`` no longer becomes ``CredType=crypto/munge``, on which slurmctld dies.
  - adopt - An absolute Include is found in the copied folder, the files that ``plugstack.conf`` includes are carried
    over, and a ``gres.conf`` line for all nodes still holds for dynamic ones.
