---
minor_changes:
  - yarn - every run compares the limits, ACLs, labels and templates that the ResourceManager reports with the inventory,
    refreshes if they differ, and names the settings that its version does not report.
  - yarn - the new variables are ``yarn_ca_file``, ``yarn_cluster_size`` and ``yarn_uncompared_settings``.
  - yarn - the journal of a change has format 2. One of format 1 is still recovered.
  - adopt - reads the JSON of ``/scheduler-conf`` and lines of ``name=value`` as Ambari shows them, and points a fair-scheduler.xml to ``yarn fs2cs``.
bugfixes:
  - yarn - queues that Hadoop created on demand now need consent to go, are drained, and run again after a rollback.
  - yarn - a ResourceManager is found by its bind-host, and one that may be running is no longer taken for a stopped one.
  - yarn - a change fails if the ResourceManager reads another file than the one in ``yarn_conf_dir``.
  - yarn - when ``yarn_command`` times out, every process that it started is ended.
  - yarn - the example sets root's ``acl_administer_queue``, whose default let everyone submit and kill in every queue.
