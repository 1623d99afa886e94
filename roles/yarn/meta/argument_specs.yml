---
argument_specs:
  main:
    short_description: Manage the CapacityScheduler queues of existing Hadoop ResourceManagers
    description:
      - Renders capacity-scheduler.xml, validates it against the live files, installs it and refreshes the queues.
      - A mutable store is changed through the ResourceManager.
      - Verifies the result on the active ResourceManager, and rolls back a change that fails. It does not install Hadoop.
    author: The batchyard maintainers
    examples: |
      - name: Converge the YARN queues
        hosts: yarn_resourcemanager
        gather_facts: false
        roles:
          - batchyard.cluster.yarn
    options:
      yarn_queues:
        type: dict
        description: Layered. The tree of queues under C(root). Without it, the live file is left alone.
      yarn_scheduler_config:
        type: dict
        description: Layered. Scheduler-wide properties, without the C(yarn.scheduler.capacity.) prefix.
      yarn_cluster:
        type: str
        default: cluster
        description: Per host. The cluster that the host belongs to.
      yarn_cluster_size:
        type: dict
        description:
          Layered. The nodes' total C(memory) in MB and C(vcores), for calculating what each queue gets. A running
          ResourceManager's own figures win.
      yarn_allow_queue_removal:
        type: raw
        default: []
        description:
          The paths of the live queues that may be drained, to be removed or to become parents. V(true) allows any.
      yarn_allow_application_loss:
        type: bool
        default: false
        description:
          Allow a change after which an application would wait for ever, or be killed at the next restart or failover.
      yarn_plan_id:
        type: str
        description: The id that C(--check) printed. The run is refused if its plan differs from that one.
      doctor_dest:
        type: str
        description: A file on the control machine to which C(batchyard.cluster.doctor) writes its findings, as for Slurm.
      yarn_drain_timeout:
        type: int
        default: 300
        description:
          How many seconds to wait for the applications of a queue that is being drained. After that the change is
          rolled back.
      yarn_uncompared_settings:
        type: list
        elements: str
        description: Settings, such as C(maximum-applications), that are not compared with what the ResourceManager reports.
      yarn_own_names:
        type: list
        elements: str
        description: Your own variables and groups that are mistaken for misspellings of the collection's.
      yarn_hadoop_version:
        type: str
        description:
          The Hadoop release line to validate for, such as V(3.3), if no running ResourceManager reports one that the
          collection knows.
      yarn_conf_dir:
        type: str
        description: The folder with yarn-site.xml. By default the usual places are searched.
      yarn_command:
        type: list
        elements: str
        default: [yarn]
        description: The program and arguments that come before C(rmadmin -refreshQueues). No shell reads them.
      yarn_user:
        type: str
        description:
          The user who runs C(yarn_command). By default C(yarn) if that user exists, or else the user that Ansible
          becomes.
      yarn_kerberos_principal:
        type: str
        description: The principal to log in as, on a secured cluster.
      yarn_kerberos_keytab:
        type: str
        description: The keytab of C(yarn_kerberos_principal), as a path on the host.
      yarn_web_url:
        type: str
        description: This ResourceManager's own web address. By default it comes from yarn-site.xml.
      yarn_ca_file:
        type: str
        description:
          The CA of the ResourceManager's certificate, as a PEM file on the host. By default the host's own CAs are
          trusted.
