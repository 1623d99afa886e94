---
argument_specs:
  main:
    short_description: Install and converge Slurm clusters from a layered inventory
    description:
      - The groups C(slurm_controller), C(slurm_compute), C(slurm_login), C(slurm_database) and C(slurm_rest) say what
        each host runs. A host in C(slurm_retired) is removed from its cluster. The role sets up munge itself.
      - All definitions of a layered variable are merged, so each needs to hold only what differs.
      - The role plans its tasks from what it finds on the hosts, so C(--list-tasks) and C(--start-at-task) cannot show or
        choose them. C(--check) prints the plan, and each entry file in C(tasks) starts with a list of its stages.
    examples: |
      - name: Converge Slurm
        hosts: slurm_controller:slurm_compute:slurm_login
        gather_facts: false
        roles:
          - batchyard.cluster.slurm
    options: &options
      slurm_config:
        type: dict
        description: Layered. The global settings of slurm.conf, under Slurm's own names.
      slurm_partitions:
        type: raw
        description: Layered. A map from each partition's name to its settings. C(groups) and C(Nodes) name its nodes.
      slurm_nodes:
        type: raw
        description:
          Layered. A map from a hostlist to its NodeName settings, for nodes whose machines need not exist
          yet. Their hardware is never measured.
      slurm_node_config:
        type: dict
        description:
          Layered, per host. The settings of the host's NodeName line. Memory is measured unless you set it. The CPU
          layout is measured unless you set any of its values.
      slurm_cgroup_config:
        type: dict
        description: Layered. The settings of cgroup.conf.
      slurm_gres_config:
        type: list
        elements: dict
        description: Per host. The host's lines of gres.conf. A higher layer replaces the whole list.
      slurm_topology:
        type: dict
        description:
          Layered. A map from each switch's or block's name to its C(groups), C(Nodes), C(Switches) and C(LinkSpeed).
          For blocks, add the key C(BlockSizes). For several topologies, map each topology's name to its C(tree),
          C(block), C(ring) or C(flat), and C(cluster_default).
      slurm_files:
        type: dict
        description:
          Layered. Further files to install beside slurm.conf. A map from each file's name to its C(src) or C(content),
          and optionally its C(mode) and the slurm.conf C(setting) that should point to it.
      slurmdbd_config:
        type: dict
        description: Layered. The settings of slurmdbd.conf.
      slurm_accounts:
        type: dict
        description:
          Layered. A map from each account's name to its sacctmgr settings. C(unix_groups) makes users of those groups'
          members.
      slurm_users:
        type: dict
        description:
          Layered. A map from each user's name to its sacctmgr settings. C(accounts) gives the user's associations, and
          C(suspended) bars new jobs.
      slurm_qos:
        type: dict
        description: Layered. A map from each QOS's name to its sacctmgr settings.
      slurm_reservations:
        type: dict
        description:
          Layered. A map from each reservation's name to its scontrol settings. C(groups) names its nodes, as for a partition.
      slurm_packages:
        type: dict
        description:
          Layered, per host. The package lists for C(client), C(controller), C(compute), C(login), C(database), C(rest),
          C(jwt), C(sackd) and C(pam).
      slurm_os_map:
        type: dict
        description:
          Layered. A map from the name of an OS, such as V(RedHat) or V(Debian-13), to that OS's values for any of the
          variables above.
      slurm_cluster:
        type: str
        default: cluster
        description: Per host. The cluster that the host belongs to. It is also the default for ClusterName.
      slurm_profile:
        type: str
        choices: [shared, cloud]
        default: shared
        description:
          The set of default settings. V(shared) runs several jobs on a node, by CPUs and memory. V(cloud) runs one job
          on each node.
      slurm_version:
        type: raw
        description:
          The Slurm release that a first install and C(upgrade) choose where several are on offer. The offline
          playbooks validate and render for it, or else for 24.11.
      render_os:
        type: str
        default: Debian-13
        description: The OS that the offline playbooks render for.
      slurm_install_packages:
        type: bool
        default: true
        description:
          Whether to install Slurm's packages. Set it to false if you install Slurm and its systemd units yourself.
      slurm_package_source:
        type: str
        choices: [distribution, epel, openhpc, schedmd]
        description:
          Whose package names to use. The default is V(distribution) on Debian and Ubuntu, and V(epel) on the RedHat
          family. You must enable the repository yourself.
      slurm_config_dir:
        type: str
        default: /etc/slurm
        description: Per host. The folder in which the host's Slurm looks for slurm.conf.
      slurm_bin_dir:
        type: str
        description: Per host. The folder of Slurm's commands, if they are not on root's PATH.
      slurm_user_id:
        type: int
        description:
          The uid and gid to create SlurmUser with, if no host has that user yet. By default the first free one from
          64030.
      slurm_remeasure:
        type: raw
        default: []
        description:
          The hosts whose hardware is measured again, as a hostlist or a list, or V(true) for all. Other hosts keep
          their first measurement.
      slurm_allow_job_loss:
        type: bool
        default: false
        description: Allow a change that would lose jobs. Those jobs are cancelled.
      slurm_drain_timeout:
        type: int
        default: 0
        description:
          How many seconds to wait for the jobs that block a change, a batch of an upgrade, or a node's maintenance.
      slurm_rehearse:
        type: bool
        default: true
        description: Whether to try each change first on a slurmctld in a sandbox, with a copy of the saved state.
      slurm_allow_lockout:
        type: bool
        default: false
        description: Allow a change after which no ordinary user's plain job could start.
      slurm_allow_untested:
        type: bool
        default: false
        description: Leave in place a change to what runs with every job, although no test job could run.
      slurm_proof_user:
        type: str
        default: ""
        description:
          The ordinary user who makes the first trial submission and runs the test job. By default the test job
          runs as the user C(nobody).
      slurm_proof_job:
        type: raw
        default: []
        description:
          More sbatch options for the trial submissions and the test job, as a string or a list. Each string is split
          into words as a shell would split it.
      slurm_proof_timeout:
        type: int
        default: 90
        description:
          How many seconds the verification waits for the controller, for the nodes, and for a free CPU where a change
          needs a test job.
      slurm_tolerated_failures:
        type: raw
        default: 1%
        description:
          How many hosts may fail before a change or an upgrade fails as a whole, as a number or as a percentage of the
          nodes, rounded down. The failure of a controller, database host or REST host is never tolerated.
      slurm_break_lock:
        type: bool
        default: false
        description: Take over the cluster's lock from a run that was killed on another control machine.
      slurm_manage_database:
        type: bool
        default: true
        description: Whether to install, tune and prepare MariaDB, if StorageHost is localhost.
      slurm_prune_accounts:
        type: raw
        default: declared
        description:
          V(declared) removes the associations, QOS, limits and privileges that the inventory once declared and no
          longer does. V(true) also removes those that were made by hand, and V(false) removes nothing.
      slurm_rest_listen:
        type: str
        default: 127.0.0.1:6820
        description: The address and port on which slurmrestd listens.
      slurm_configless:
        type: bool
        default: false
        description: Whether hosts that are only compute nodes fetch their configuration from the controller.
      slurm_detect_gpus:
        type: bool
        default: false
        description:
          Per node. Whether to detect the node's NVIDIA and AMD GPUs, remember them, and write its Gres and its lines of
          gres.conf.
      slurm_dynamic_node:
        type: bool
        default: false
        description:
          Per host. Whether the host is a dynamic node, which registers itself with the controller and is not in
          slurm.conf.
      slurm_pam_adopt:
        type: bool
        default: false
        description:
          Per node. Whether SSH admits only users who have a job on the node, and the account that Ansible uses.
      slurm_pam_exempt_groups:
        type: list
        elements: str
        description: Unix groups whose members may always log in, despite C(slurm_pam_adopt).
      slurm_rotate:
        type: list
        elements: str
        choices: [munge, slurm, jwt]
        description: The keys that C(batchyard.cluster.rotate_keys) replaces; by default all that are in use.
      slurm_upgrade_batch:
        type: int
        default: 20
        description: How many hosts C(batchyard.cluster.upgrade) drains and upgrades at a time.
      slurm_own_names:
        type: list
        elements: str
        description: Your own variables and groups whose names are nearly the collection's, so that they are not refused.
      slurm_plan_id:
        type: raw
        description:
          The id of a plan that C(--check) or a refusal printed. A plan that takes much away needs it. The run is
          refused if its plan is no longer that one.
      slurm_allow_empty_database:
        type: bool
        default: false
        description:
          Allow a controller to get an empty accounting database, although its saved state belongs to another database.
      slurm_maintain_nodes:
        type: raw
        default: []
        description: The nodes, hosts or groups that C(batchyard.cluster.maintain) works on, as a hostlist or a list.
      slurm_maintain_tasks:
        type: str
        description: A file of Ansible tasks that C(maintain) runs on each drained node, as root.
      slurm_maintain_reboot:
        type: bool
        default: false
        description: Whether C(maintain) reboots each node after the tasks.
      slurm_maintain_batch:
        type: int
        default: 1
        description: How many nodes C(maintain) may have out of service at a time.
      slurm_maintain_reason:
        type: str
        default: maintenance
        description: The reason that C(sinfo -R) shows for the nodes that C(maintain) has drained.
      slurm_reboot_timeout:
        type: int
        default: 1800
        description: How many seconds C(maintain) waits for a node to come back from a reboot.
      slurm_backup_dest:
        type: str
        description: The folder on the control machine in which C(batchyard.cluster.backup) writes its archive.
      slurm_backup_keep:
        type: int
        default: 0
        description: How many of a cluster's archives stay in C(slurm_backup_dest) after a backup. 0 keeps all.
      slurm_backup_stop:
        type: bool
        default: false
        description:
          Whether to stop slurmctld and slurmdbd before the backup and leave them stopped, in order to move them to
          other hosts.
      slurm_backup_src:
        type: str
        description:
          The archive that C(batchyard.cluster.restore) reads, or a folder with the backup that an upgrade made.
      slurm_restore_state:
        type: bool
        default: true
        description: Whether C(restore) also restores slurmctld's saved state. If false, it restores only the database.
      slurm_image_keys:
        type: bool
        default: false
        description: Whether C(batchyard.cluster.image) puts the cluster's keys, and private files, into the image.
      doctor_dest:
        type: str
        description:
          A file on the control machine to which C(batchyard.cluster.doctor) writes its findings. The format is JSON, or
          Prometheus text if the name ends in C(.prom).
  doctor:
    short_description: Examine Slurm clusters, and change nothing
    description:
      - Each finding comes with its fix. The role fails if something is broken.
    examples: |
      - name: Examine Slurm clusters, and change nothing
        hosts: slurm_controller:slurm_compute:slurm_login
        gather_facts: false
        tasks:
          - name: Run the entry point doctor
            ansible.builtin.import_role:
              name: batchyard.cluster.slurm
              tasks_from: doctor
    options: *options
  rotate_keys:
    short_description: Replace the keys of running Slurm clusters
    description:
      - Every host of a cluster must be in the play. If the new keys do not work, all hosts get the old ones back.
    examples: |
      - name: Replace the keys of running Slurm clusters
        hosts: slurm_controller:slurm_compute:slurm_login
        gather_facts: false
        tasks:
          - name: Run the entry point rotate_keys
            ansible.builtin.import_role:
              name: batchyard.cluster.slurm
              tasks_from: rotate_keys
    options: *options
  upgrade:
    short_description: Upgrade Slurm to what the hosts' package sources offer
    description:
      - It backs up, upgrades slurmdbd and the controllers, and then the other hosts in drained batches.
    examples: |
      - name: Upgrade Slurm to what the hosts' package sources offer
        hosts: slurm_controller:slurm_compute:slurm_login
        gather_facts: false
        tasks:
          - name: Run the entry point upgrade
            ansible.builtin.import_role:
              name: batchyard.cluster.slurm
              tasks_from: upgrade
    options: *options
  backup:
    short_description: Back up running Slurm clusters
    description:
      - It writes one archive for each cluster into C(slurm_backup_dest), with the saved state, the database, the keys
        and the collection's records.
    examples: |
      - name: Back up running Slurm clusters
        hosts: slurm_controller
        gather_facts: false
        tasks:
          - name: Run the entry point backup
            ansible.builtin.import_role:
              name: batchyard.cluster.slurm
              tasks_from: backup
    options: *options
  restore:
    short_description: Restore a Slurm cluster from a backup
    description:
      - It installs the controller and database hosts, restores C(slurm_backup_src) on them, and starts the cluster.
    examples: |
      - name: Restore a Slurm cluster from a backup
        hosts: slurm_controller:slurm_database:slurm_compute:slurm_login
        gather_facts: false
        tasks:
          - name: Run the entry point restore
            ansible.builtin.import_role:
              name: batchyard.cluster.slurm
              tasks_from: restore
    options: *options
  maintain:
    short_description: Maintain nodes, a few at a time
    description:
      - It drains the nodes in C(slurm_maintain_nodes), runs your tasks there, and resumes each once a test job has run.
    examples: |
      - name: Maintain nodes, a few at a time
        hosts: slurm_controller:slurm_database:slurm_compute:slurm_login
        gather_facts: false
        tasks:
          - name: Run the entry point maintain
            ansible.builtin.import_role:
              name: batchyard.cluster.slurm
              tasks_from: maintain
    options: *options
  accounts:
    short_description: Apply only accounts, users, QOS and reservations
    description:
      - It contacts only the controllers, and applies no other change of the inventory.
    examples: |
      - name: Apply only accounts, users, QOS and reservations
        hosts: slurm_controller
        gather_facts: false
        tasks:
          - name: Run the entry point accounts
            ansible.builtin.import_role:
              name: batchyard.cluster.slurm
              tasks_from: accounts
    options: *options
  history:
    short_description: List the changes that runs have made
    description:
      - Each change is listed with its time, user, git commit, plan and outcome.
    examples: |
      - name: List the changes that runs have made
        hosts: slurm_controller
        gather_facts: false
        tasks:
          - name: Run the entry point history
            ansible.builtin.import_role:
              name: batchyard.cluster.slurm
              tasks_from: history
    options: *options
  image:
    short_description: Prepare a node image
    description:
      - It installs a node's packages, users, folders and units in a chroot or container, with no key unless C(slurm_image_keys) is true.
    examples: |
      - name: Prepare a node image
        hosts: slurm_image
        gather_facts: false
        tasks:
          - name: Run the entry point image
            ansible.builtin.import_role:
              name: batchyard.cluster.slurm
              tasks_from: image
    options: *options
