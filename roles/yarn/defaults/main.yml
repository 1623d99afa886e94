---
# Generated from meta/argument_specs.yml. Set these variables in your inventory.
# They are comments, because a role default would be a layer that the playbook render cannot see.

# Layered. The tree of queues under `root`. Without it, the live file is left alone.
# yarn_queues: (not set)

# Layered. Scheduler-wide properties, without the `yarn.scheduler.capacity.` prefix.
# yarn_scheduler_config: (not set)

# Per host. The cluster that the host belongs to.
# yarn_cluster: cluster

# Layered. The nodes' total `memory` in MB and `vcores`, for calculating what each queue gets. A running
# ResourceManager's own figures win.
# yarn_cluster_size: (not set)

# The paths of the live queues that may be drained, to be removed or to become parents. `true` allows any.
# yarn_allow_queue_removal: []

# Allow a change after which an application would wait for ever, or be killed at the next restart or failover.
# yarn_allow_application_loss: false

# The id that `--check` printed. The run is refused if its plan differs from that one.
# yarn_plan_id: (not set)

# A file on the control machine to which `batchyard.cluster.doctor` writes its findings, as for Slurm.
# doctor_dest: (not set)

# How many seconds to wait for the applications of a queue that is being drained. After that the change is rolled back.
# yarn_drain_timeout: 300

# Settings, such as `maximum-applications`, that are not compared with what the ResourceManager reports.
# yarn_uncompared_settings: (not set)

# Your own variables and groups that are mistaken for misspellings of the collection's.
# yarn_own_names: (not set)

# The Hadoop release line to validate for, such as `3.3`, if no running ResourceManager reports one that the collection
# knows.
# yarn_hadoop_version: (not set)

# The folder with yarn-site.xml. By default the usual places are searched.
# yarn_conf_dir: (not set)

# The program and arguments that come before `rmadmin -refreshQueues`. No shell reads them.
# yarn_command: [yarn]

# The user who runs `yarn_command`. By default `yarn` if that user exists, or else the user that Ansible becomes.
# yarn_user: (not set)

# The principal to log in as, on a secured cluster.
# yarn_kerberos_principal: (not set)

# The keytab of `yarn_kerberos_principal`, as a path on the host.
# yarn_kerberos_keytab: (not set)

# This ResourceManager's own web address. By default it comes from yarn-site.xml.
# yarn_web_url: (not set)

# The CA of the ResourceManager's certificate, as a PEM file on the host. By default the host's own CAs are trusted.
# yarn_ca_file: (not set)
