---
ancestor: null
releases:
  0.1.0:
    changes:
      breaking_changes:
        - slurm - A controller whose saved state belongs to another accounting database
          no longer gets an empty one. Restore the database, or set ``slurm_allow_empty_database``.
        - slurm - As under galaxyproject.slurm, an execution host that a list in ``slurm_nodes``
          does not declare is not a node. Put it in ``slurm_compute`` to keep it as
          one.
        - slurm - From Slurm 25.05, ``slurm_topology`` beside a topology.yaml is an
          error. Keep one of the two.
        - slurm - Run ``site`` once before you rely on ``slurm_prune_accounts=declared``.
          That run records the declared accounts.
        - slurm - The first run restarts slurmrestd once, so that it listens only
          on ``slurm_rest_listen``.
        - yarn - A change that removes queues that Hadoop created on demand needs
          ``yarn_allow_queue_removal``.
      major_changes:
        - The playbook ``adopt`` writes an inventory from a running Slurm cluster,
          its files, or YARN's queues. Inventories for galaxyproject.slurm are accepted
          too.
        - The playbook ``site`` manages the CapacityScheduler queues of existing
          YARN ResourceManagers.
        - The playbook ``site`` installs and converges Slurm clusters, with munge,
          accounting, slurmrestd, GPUs and topology. Each change is validated, planned,
          rehearsed and verified, and is rolled back if it fails.
        - The playbooks ``doctor``, ``history``, ``maintain``, ``rotate_keys``, ``upgrade``,
          ``backup``, ``restore`` and ``image`` operate a Slurm cluster.
        - The playbooks ``render``, ``diff``, ``explain`` and ``validate`` check an
          inventory or hand-written files without contacting a host. The callback
          ``findings`` prints their findings for CI.
        - The roles ``slurm``, ``munge`` and ``yarn`` converge Slurm, munge and YARN in your own playbooks.
      release_summary: The first release. It turns a layered inventory into working
        Slurm clusters and YARN queues. It needs ansible-core 2.16 or newer, and nothing
        else. The porting guide concerns only sites that ran an earlier checkout.
    fragments:
      - first.yml
    modules:
      - description: Drain Slurm nodes for maintenance, or resume them
        name: slurm_node
        namespace: ''
      - description: Check Slurm's configuration files without Slurm
        name: slurm_validate
        namespace: ''
      - description: Check a capacity\-scheduler.xml without Hadoop
        name: yarn_validate
        namespace: ''
    plugins:
      callback:
        - description: Print each finding on one line, for CI systems, editors and
            Git hooks
          name: findings
          namespace: null
      filter:
        - description: Expand a Slurm hostlist into host names
          name: hostlist_expand
          namespace: null
        - description: Fold host names into a Slurm hostlist
          name: hostlist_fold
          namespace: null
        - description: Merge layers of settings, so that each holds only what differs
          name: merge_layers
          namespace: null
    release_date: '2026-12-30'
