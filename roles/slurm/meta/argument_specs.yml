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
        description: Layered. Each partition's settings, by name. C(groups) and C(Nodes) name its nodes.
      slurm_nodes:
        type: raw
        description:
          Layered. A map from a hostlist to its NodeName settings, for nodes whose machines need not exist yet.
      slurm_node_config:
        type: dict
        description:
          Layered, per host. The settings of the host's NodeName line. Memory is measured unless you set it, and the CPU
          layout unless you set any part of it.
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
          Layered. The switches or blocks of topology.conf, or the topologies of topology.yaml, by name. C(groups) and
          C(Nodes) name their nodes.
      slurm_files:
        type: dict
        description:
          Layered. Further files to install beside slurm.conf, by name. Each has C(src) or C(content), and perhaps a
          C(mode) and the C(setting) that points to it.
      slurmdbd_config:
        type: dict
        description: Layered. The settings of slurmdbd.conf.
      slurm_accounts:
        type: dict
        description:
          Layered. Each account's sacctmgr settings, by name. The members of its C(unix_groups) become its users.
      slurm_users:
        type: dict
        description: Layered. Each user's sacctmgr settings and C(accounts), by name. C(suspended) bars new jobs.
      slurm_qos:
        type: dict
        description: Layered. Each QOS's sacctmgr settings, by name.
      slurm_reservations:
        type: dict
        description: Layered. Each reservation's scontrol settings, by name. C(groups) and C(Nodes) name its nodes.
      slurm_packages:
        type: dict
        description:
          Layered, per host. The package lists for C(client), C(controller), C(compute), C(login), C(database), C(rest),
          C(jwt), C(sackd) and C(pam).
      slurm_os_map:
        type: dict
        description: Layered. Values for the variables above, by the name of an OS such as V(RedHat) or V(Debian-13).
      slurm_cluster:
        type: str
        default: cluster
        description: Per host. The cluster that the host belongs to. It is also the default for ClusterName.
      slurm_profile:
        type: str
        choices: [shared, cloud]
        default: shared
        description: The default scheduling. V(shared) runs several jobs on a node, and V(cloud) one.
      slurm_version:
        type: raw
        description:
          The Slurm release that a first install and C(upgrade) choose among those on offer. The offline playbooks
          assume it, or else 24.11.
      render_os:
        type: str
        default: Debian-13
        description: The OS that the offline playbooks render for.
      slurm_install_packages:
        type: bool
        default: true
        description: Set it to false if you install Slurm and its systemd units yourself.
      slurm_package_source:
        type: str
        choices: [distribution, epel, openhpc, schedmd]
        description:
          Whose package names to use. The default is V(distribution) on Debian and Ubuntu, and V(epel) on the RedHat
          family.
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
        description: The hosts whose hardware is measured again, as a hostlist or a list, or V(true) for all.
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
        description: Allow a change to how jobs run, or to the health check, although no node is free to test it.
      slurm_proof_user:
        type: str
        default: ""
        description:
          The ordinary user who makes the first trial submission, and runs the test job in place of C(nobody).
      slurm_proof_job:
        type: raw
        default: []
        description:
          More sbatch options for the trial submissions and the test job, as a list or as you would type them.
      slurm_proof_timeout:
        type: int
        default: 90
        description: How many seconds the verification waits for the controller, for the nodes, and for a free CPU.
      slurm_tolerated_failures:
        type: raw
        default: 1%
        description:
          How many nodes and login hosts may fail before a change or an upgrade fails. A number, or a percentage of the
          nodes.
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
          V(declared) removes the associations, QOS, limits and privileges that you delete from the inventory. V(true)
          also removes those made by hand, and V(false) nothing.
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
        description: Per node. Whether to detect NVIDIA and AMD GPUs, and write the node's Gres and gres.conf.
      slurm_dynamic_node:
        type: bool
        default: false
        description: Per host. Whether the node registers itself with the controller, and is left out of slurm.conf.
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
        description: Your own variables and groups that are mistaken for misspellings of the collection's.
      slurm_plan_id:
        type: raw
        description:
          The id that C(--check) printed. The run is refused if its plan differs from that one. A plan that takes much
          away needs it.
      slurm_allow_empty_database:
        type: bool
        default: false
        description: Allow slurmdbd to start on an empty database, where the cluster's own is lost.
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
        description: Whether C(backup) stops slurmctld and slurmdbd and leaves them stopped, for a move to other hosts.
      slurm_backup_src:
        type: str
        description:
          The archive that C(batchyard.cluster.restore) reads, or a folder with the backup that an upgrade made.
      slurm_restore_state:
        type: bool
        default: true
        description: Set it to false to restore only the database, and not slurmctld's saved state.
      slurm_image_keys:
        type: bool
        default: false
        description: Whether C(batchyard.cluster.image) puts the cluster's keys, and private files, into the image.
      doctor_dest:
        type: str
        description:
          A file on the control machine for the findings of C(doctor), as JSON, or as Prometheus text if its name ends
          in C(.prom).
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
