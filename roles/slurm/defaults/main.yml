---
# Generated from meta/argument_specs.yml. Set these variables in your inventory.
# They are comments, because a role default would be a layer that the playbook render cannot see.

# Layered. The global settings of slurm.conf, under Slurm's own names.
# slurm_config: (not set)

# Layered. Each partition's settings, by name. `groups` and `Nodes` name its nodes.
# slurm_partitions: (not set)

# Layered. A map from a hostlist to its NodeName settings, for nodes whose machines need not exist yet.
# slurm_nodes: (not set)

# Layered, per host. The settings of the host's NodeName line. Memory is measured unless you set it, and the CPU layout
# unless you set any part of it.
# slurm_node_config: (not set)

# Layered. The settings of cgroup.conf.
# slurm_cgroup_config: (not set)

# Per host. The host's lines of gres.conf. A higher layer replaces the whole list.
# slurm_gres_config: (not set)

# Layered. The switches or blocks of topology.conf, or the topologies of topology.yaml, by name. `groups` and `Nodes`
# name their nodes.
# slurm_topology: (not set)

# Layered. Further files to install beside slurm.conf, by name. Each has `src` or `content`, and perhaps a `mode` and
# the `setting` that points to it.
# slurm_files: (not set)

# Layered. The settings of slurmdbd.conf.
# slurmdbd_config: (not set)

# Layered. Each account's sacctmgr settings, by name. The members of its `unix_groups` become its users.
# slurm_accounts: (not set)

# Layered. Each user's sacctmgr settings and `accounts`, by name. `suspended` bars new jobs.
# slurm_users: (not set)

# Layered. Each QOS's sacctmgr settings, by name.
# slurm_qos: (not set)

# Layered. Each reservation's scontrol settings, by name. `groups` and `Nodes` name its nodes.
# slurm_reservations: (not set)

# Layered, per host. The package lists for `client`, `controller`, `compute`, `login`, `database`, `rest`, `jwt`,
# `sackd` and `pam`.
# slurm_packages: (not set)

# Layered. Values for the variables above, by the name of an OS such as `RedHat` or `Debian-13`.
# slurm_os_map: (not set)

# Per host. The cluster that the host belongs to. It is also the default for ClusterName.
# slurm_cluster: cluster

# The default scheduling. `shared` runs several jobs on a node, and `cloud` one. One of `shared`, `cloud`.
# slurm_profile: shared

# The Slurm release that a first install and `upgrade` choose among those on offer. The offline playbooks assume it, or
# else 24.11.
# slurm_version: (not set)

# The OS that the offline playbooks render for.
# render_os: Debian-13

# Set it to false if you install Slurm and its systemd units yourself.
# slurm_install_packages: true

# Whose package names to use. The default is `distribution` on Debian and Ubuntu, and `epel` on the RedHat family. One
# of `distribution`, `epel`, `openhpc`, `schedmd`.
# slurm_package_source: (not set)

# Per host. The folder in which the host's Slurm looks for slurm.conf.
# slurm_config_dir: /etc/slurm

# Per host. The folder of Slurm's commands, if they are not on root's PATH.
# slurm_bin_dir: (not set)

# The uid and gid to create SlurmUser with, if no host has that user yet. By default the first free one from 64030.
# slurm_user_id: (not set)

# The hosts whose hardware is measured again, as a hostlist or a list, or `true` for all.
# slurm_remeasure: []

# Allow a change that would lose jobs. Those jobs are cancelled.
# slurm_allow_job_loss: false

# How many seconds to wait for the jobs that block a change, a batch of an upgrade, or a node's maintenance.
# slurm_drain_timeout: 0

# Whether to try each change first on a slurmctld in a sandbox, with a copy of the saved state.
# slurm_rehearse: true

# Allow a change after which no ordinary user's plain job could start.
# slurm_allow_lockout: false

# Allow a change to how jobs run, or to the health check, although no node is free to test it.
# slurm_allow_untested: false

# The ordinary user who makes the first trial submission, and runs the test job in place of `nobody`.
# slurm_proof_user: ''

# More sbatch options for the trial submissions and the test job, as a list or as you would type them.
# slurm_proof_job: []

# How many seconds the verification waits for the controller, for the nodes, and for a free CPU.
# slurm_proof_timeout: 90

# How many nodes and login hosts may fail before a change or an upgrade fails. A number, or a percentage of the nodes.
# slurm_tolerated_failures: 1%

# Take over the cluster's lock from a run that was killed on another control machine.
# slurm_break_lock: false

# Whether to install, tune and prepare MariaDB, if StorageHost is localhost.
# slurm_manage_database: true

# `declared` removes the associations, QOS, limits and privileges that you delete from the inventory. `true` also
# removes those made by hand, and `false` nothing.
# slurm_prune_accounts: declared

# The address and port on which slurmrestd listens.
# slurm_rest_listen: 127.0.0.1:6820

# Whether hosts that are only compute nodes fetch their configuration from the controller.
# slurm_configless: false

# Per node. Whether to detect NVIDIA and AMD GPUs, and write the node's Gres and gres.conf.
# slurm_detect_gpus: false

# Per host. Whether the node registers itself with the controller, and is left out of slurm.conf.
# slurm_dynamic_node: false

# Per node. Whether SSH admits only users who have a job on the node, and the account that Ansible uses.
# slurm_pam_adopt: false

# Unix groups whose members may always log in, despite `slurm_pam_adopt`.
# slurm_pam_exempt_groups: (not set)

# The keys that `batchyard.cluster.rotate_keys` replaces; by default all that are in use. One of `munge`, `slurm`,
# `jwt`.
# slurm_rotate: (not set)

# How many hosts `batchyard.cluster.upgrade` drains and upgrades at a time.
# slurm_upgrade_batch: 20

# Your own variables and groups that are mistaken for misspellings of the collection's.
# slurm_own_names: (not set)

# The id that `--check` printed. The run is refused if its plan differs from that one. A plan that takes much away needs
# it.
# slurm_plan_id: (not set)

# Allow slurmdbd to start on an empty database, where the cluster's own is lost.
# slurm_allow_empty_database: false

# The nodes, hosts or groups that `batchyard.cluster.maintain` works on, as a hostlist or a list.
# slurm_maintain_nodes: []

# A file of Ansible tasks that `maintain` runs on each drained node, as root.
# slurm_maintain_tasks: (not set)

# Whether `maintain` reboots each node after the tasks.
# slurm_maintain_reboot: false

# How many nodes `maintain` may have out of service at a time.
# slurm_maintain_batch: 1

# The reason that `sinfo -R` shows for the nodes that `maintain` has drained.
# slurm_maintain_reason: maintenance

# How many seconds `maintain` waits for a node to come back from a reboot.
# slurm_reboot_timeout: 1800

# The folder on the control machine in which `batchyard.cluster.backup` writes its archive.
# slurm_backup_dest: (not set)

# How many of a cluster's archives stay in `slurm_backup_dest` after a backup. 0 keeps all.
# slurm_backup_keep: 0

# Whether `backup` stops slurmctld and slurmdbd and leaves them stopped, for a move to other hosts.
# slurm_backup_stop: false

# The archive that `batchyard.cluster.restore` reads, or a folder with the backup that an upgrade made.
# slurm_backup_src: (not set)

# Set it to false to restore only the database, and not slurmctld's saved state.
# slurm_restore_state: true

# Whether `batchyard.cluster.image` puts the cluster's keys, and private files, into the image.
# slurm_image_keys: false

# A file on the control machine for the findings of `doctor`, as JSON, or as Prometheus text if its name ends in
# `.prom`.
# doctor_dest: (not set)
