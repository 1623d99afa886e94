---
argument_specs:
  main:
    short_description: Manage the CapacityScheduler queues of existing Hadoop ResourceManagers
    description:
      - Renders capacity-scheduler.xml, validates it against the live files, installs it and refreshes the queues.
      - Confirms the result with the active ResourceManager, and undoes a change that fails. It does not install Hadoop.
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
        description: The cluster that this host belongs to.
      yarn_cluster_size:
        type: dict
        description: Layered. The nodes' C(memory) in MB and C(vcores), for the queues' figures. A running ResourceManager's own size wins.
      yarn_allow_queue_removal:
        type: bool
        default: false
        description: Consent to stop and drain a live queue, in order to remove it or to make it a parent.
      yarn_drain_timeout:
        type: int
        default: 300
        description: Seconds to wait for such a queue's applications, before the change is undone.
      yarn_uncompared_settings:
        type: list
        elements: str
        description: Settings, such as C(maximum-applications), that are not compared with what the ResourceManager reports.
      yarn_hadoop_version:
        type: str
        description: The Hadoop line to validate for where no running ResourceManager names a known one.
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
        description: Who runs the command. By default C(yarn) where that user exists, else the user that Ansible becomes.
      yarn_kerberos_principal:
        type: str
        description: The principal to log in as, on a secured cluster.
      yarn_kerberos_keytab:
        type: str
        description: That principal's keytab, as a path on the host.
      yarn_web_url:
        type: str
        description: This ResourceManager's own web address. By default it comes from yarn-site.xml.
      yarn_ca_file:
        type: str
        description: The CA of the ResourceManager's certificate, as a PEM file on the host. By default the host's own CAs count.
