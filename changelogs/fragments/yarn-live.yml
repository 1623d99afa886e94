---
minor_changes:
  - yarn - With ``moved_from``, a queue is renamed or moved together with its running applications.
  - yarn - The mutable stores leveldb, zk, fs and memory are managed through the ResourceManager.
  - yarn - ``yarn_allow_queue_removal`` may be a list of the queues that may go.
  - yarn - The plan shows each guarantee that changes, and lists the settings for a stopped ResourceManager too.
  - yarn - A run ends with a summary. ``yarn_plan_id``, ``history``, ``doctor`` and ``doctor_dest`` work as for Slurm.
  - adopt - ``adopt_host`` reads a ResourceManager. The inventory has ``yarn_hadoop_version``, and JSON rules as YAML.
breaking_changes:
  - >-
    yarn - A refresh that would take the guarantee of a busy queue made from a ``leaf-queue-template`` is refused. Turn on
    the monitor ``QueueManagementDynamicEditPolicy`` in yarn-site.xml, or run with ``-e yarn_allow_application_loss=true``.
  - >-
    yarn - A change after which an application would wait for ever, or be killed at the next restart, is refused. The
    error ``application-loss`` replaces the warning ``queue-stranded``. If that is meant, run with
    ``-e yarn_allow_application_loss=true``.
  - >-
    yarn - A change that brings in a node label which the cluster lacks is refused. First add the label with
    ``yarn rmadmin -addToClusterNodeLabels``.
  - >-
    yarn - On an inventory with only YARN, ``slurm_plan_id`` and the playbooks that are only for Slurm, such as
    ``backup``, fail where they did nothing. Use ``yarn_plan_id``, and take those playbooks out of your timers.
bugfixes:
  - yarn - A change no longer prints a warning about a collection reference on ansible-core 2.16.
  - yarn - The size of a cluster with node labels is read from the ResourceManager for each label.
  - yarn - A standby gets new queues before the active ResourceManager does, so a failover during a change loses no application.
  - yarn - ``changed`` is true for each host, under ``--check`` too. A run prints fewer tasks, and no warning twice.
