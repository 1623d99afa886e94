---
argument_specs:
  main:
    short_description: Install and converge Slurm clusters from a layered inventory
    description:
      - Hosts take their parts from the groups C(slurm_controller), C(slurm_compute), C(slurm_login),
        C(slurm_database) and C(slurm_rest), and leave through C(slurm_retired). The role sets up munge itself.
      - Every definition of a layered variable is merged, so each holds only what differs.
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
        description: Layered. From each partition's name to its settings. Its members come from C(groups) and C(Nodes).
      slurm_nodes:
        type: raw
        description: Layered. From a hostlist to its settings, for nodes declared ahead of their machines. Never measured.
      slurm_node_config:
        type: dict
        description:
          Layered, for each host. Its NodeName settings. Memory is measured unless declared, and so is the CPU layout
          unless any of it is.
      slurm_cgroup_config:
        type: dict
        description: Layered. cgroup.conf.
      slurm_gres_config:
        type: list
        elements: dict
        description: For each host. Its lines of gres.conf. A higher layer replaces the list.
      slurm_topology:
        type: dict
        description: >-
          Layered. From each switch's or block's name to its C(groups), C(Nodes), C(Switches) and C(LinkSpeed), with
          C(BlockSizes) beside blocks. Or from each topology's name to its C(tree), C(block), C(ring) or C(flat), and
          C(cluster_default).
      slurm_files:
        type: dict
        description:
          Layered. From the name of a file beside slurm.conf to its C(src) or C(content), and optionally its C(mode) and
          the C(setting) that should name it.
      slurmdbd_config:
        type: dict
        description: Layered. slurmdbd.conf.
      slurm_accounts:
        type: dict
        description: Layered. From each account's name to its sacctmgr settings.
      slurm_users:
        type: dict
        description: Layered. From each user's name to its sacctmgr settings, with C(accounts) for its associations.
      slurm_qos:
        type: dict
        description: Layered. From each QOS's name to its sacctmgr settings.
      slurm_packages:
        type: dict
        description:
          Layered, for each host. The package lists for C(client), C(controller), C(compute), C(login), C(database),
          C(rest), C(jwt), C(sackd) and C(pam).
      slurm_os_map:
        type: dict
        description: Layered. From the name of an OS, such as V(RedHat) or V(Debian-13), to any of the variables above.
      slurm_cluster:
        type: str
        default: cluster
        description: For each host. Which cluster it belongs to, and the default for ClusterName.
      slurm_profile:
        type: str
        choices: [shared, cloud]
        default: shared
        description: V(shared) runs several jobs on a node, by CPUs and memory. V(cloud) runs one job a node.
      slurm_version:
        type: raw
        description: The Slurm to validate and render for offline, 24.11 by default. It never chooses a package.
      render_os:
        type: str
        default: Debian-13
        description: The OS to render for offline.
      slurm_install_packages:
        type: bool
        default: true
        description: False for a site that installs its own Slurm, with its systemd units.
      slurm_package_source:
        type: str
        choices: [distribution, epel, openhpc, schedmd]
        description:
          Whose package names to use; by default V(distribution) on Debian and Ubuntu, and V(epel) on the RedHat family.
          The site enables the repository.
      slurm_config_dir:
        type: str
        default: /etc/slurm
        description: For each host. Where its Slurm looks for slurm.conf.
      slurm_bin_dir:
        type: str
        description: For each host. Where Slurm's commands are, if they are not on root's PATH.
      slurm_user_id:
        type: int
        description: The uid and gid for a SlurmUser that no host has yet. By default the first free one from 64030.
      slurm_remeasure:
        type: raw
        description: Hosts whose present hardware replaces their first measurement, as a hostlist or a list, or V(true) for all.
      slurm_allow_job_loss:
        type: bool
        default: false
        description: Consent to cancel the jobs that a change would lose.
      slurm_drain_timeout:
        type: int
        default: 0
        description: How many seconds a change, or each batch of an upgrade or of maintenance, waits for the jobs in its way.
      slurm_rehearse:
        type: bool
        default: true
        description: Whether a change is first tried on a sealed slurmctld, with a copy of the saved state.
      slurm_allow_lockout:
        type: bool
        default: false
        description: Consent to a change after which no ordinary user's trial submission is accepted.
      slurm_proof_user:
        type: str
        default: ""
        description: The ordinary user who makes the first trial submission, and who runs the test job in place of root.
      slurm_proof_job:
        type: raw
        default: []
        description:
          More sbatch options for the trial submissions and the test job, as a text or a list. Each text is split into
          words as a shell would split it.
      slurm_proof_timeout:
        type: int
        default: 90
        description: How many seconds the proof waits for the controller, and then for the nodes.
      slurm_tolerated_failures:
        type: raw
        default: 1%
        description:
          How many hosts may fail in a change or an upgrade that still stands, as a number or as a percentage of the
          nodes, rounded down. Controllers, database hosts and REST hosts never may.
      slurm_break_lock:
        type: bool
        default: false
        description: Take the cluster's lock from a run that was killed on another control machine.
      slurm_manage_database:
        type: bool
        default: true
        description: Whether to install, tune and prepare MariaDB where StorageHost is localhost.
      slurm_prune_accounts:
        type: raw
        default: false
        description:
          V(true) removes the associations, QOS, limits and privileges that are not declared. V(declared) removes only
          those that the inventory once declared.
      slurm_rest_listen:
        type: str
        default: 127.0.0.1:6820
        description: Where slurmrestd listens.
      slurm_configless:
        type: bool
        default: false
        description: Hosts that are only compute nodes fetch their configuration from the controller.
      slurm_detect_gpus:
        type: bool
        default: false
        description: For each node. Find its NVIDIA and AMD GPUs, remember them, and write its Gres and its lines of gres.conf.
      slurm_dynamic_node:
        type: bool
        default: false
        description: For each host. It announces itself to the controller, and is not in slurm.conf.
      slurm_pam_adopt:
        type: bool
        default: false
        description: For each node. Admit over SSH only users who have a job there, and Ansible's own account.
      slurm_pam_exempt_groups:
        type: list
        elements: str
        description: Unix groups whose members may always log in.
      slurm_rotate:
        type: list
        elements: str
        choices: [munge, slurm, jwt]
        description: The keys that C(batchyard.cluster.rotate_keys) replaces; by default all that are in use.
      slurm_upgrade_batch:
        type: int
        default: 20
        description: How many hosts C(batchyard.cluster.upgrade) drains and upgrades at a time.
      slurm_plan_id:
        type: raw
        description: Apply only if the plan is still the one that C(--check) printed under this id.
      slurm_allow_empty_database:
        type: bool
        default: false
        description: Consent to give a controller an empty accounting database, although its saved state belongs with another.
      slurm_maintain_nodes:
        type: raw
        description: The nodes or hosts for C(batchyard.cluster.maintain), as a hostlist or a list.
      slurm_maintain_tasks:
        type: str
        description: A file of tasks that it runs on each drained node, as root.
      slurm_maintain_reboot:
        type: bool
        default: false
        description: Whether it reboots each node after the tasks.
      slurm_maintain_batch:
        type: int
        default: 1
        description: How many nodes it drains at a time.
      slurm_maintain_reason:
        type: str
        default: maintenance
        description: The reason that C(sinfo -R) shows meanwhile.
      slurm_reboot_timeout:
        type: int
        default: 1800
        description: How many seconds it waits for a node to come back from a reboot.
      slurm_backup_dest:
        type: str
        description: The folder on the control machine in which C(batchyard.cluster.backup) writes its archive.
      slurm_backup_stop:
        type: bool
        default: false
        description: Stop slurmctld and slurmdbd before the backup and leave them stopped, to move them to other hosts.
      slurm_backup_src:
        type: str
        description: The archive for C(batchyard.cluster.restore), or a folder with what an upgrade has saved.
      slurm_restore_state:
        type: bool
        default: true
        description: False restores only the database, and keeps the controller's own state.
      slurm_image_keys:
        type: bool
        default: false
        description: Whether C(batchyard.cluster.image) puts the cluster's keys, and private files, into the image.
      doctor_dest:
        type: str
        description:
          A file on the control machine for the findings of C(batchyard.cluster.doctor), as JSON or, if it ends in C(.prom), as Prometheus text.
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
      - Every host of a cluster must take part. If the new keys do not work, all go back to the old ones.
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
      - It writes one archive for each cluster into C(slurm_backup_dest), with the state, the database, the keys and the records.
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
      - It takes bare controller and database hosts to the running cluster, from C(slurm_backup_src).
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
    short_description: Maintain nodes in drained batches
    description:
      - It drains the nodes in C(slurm_maintain_nodes), runs your tasks there, and resumes each once a test job has run.
    examples: |
      - name: Maintain nodes in drained batches
        hosts: slurm_controller:slurm_database:slurm_compute:slurm_login
        gather_facts: false
        tasks:
          - name: Run the entry point maintain
            ansible.builtin.import_role:
              name: batchyard.cluster.slurm
              tasks_from: maintain
    options: *options
  history:
    short_description: List the changes that runs have made
    description:
      - Each has its time, user, git commit, plan and outcome.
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
    short_description: Prepare a root that is not running
    description:
      - It installs a node's packages, users, folders and units in a chroot or container, with no key unless C(slurm_image_keys) is true.
    examples: |
      - name: Prepare a root that is not running
        hosts: slurm_image
        gather_facts: false
        tasks:
          - name: Run the entry point image
            ansible.builtin.import_role:
              name: batchyard.cluster.slurm
              tasks_from: image
    options: *options
