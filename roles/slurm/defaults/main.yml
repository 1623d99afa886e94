---
# Generated from meta/argument_specs.yml. Set these variables in your inventory.
# They are comments, because a role default would be a layer that the playbook render cannot see.

# Layered. The global settings of slurm.conf, under Slurm's own names.
# slurm_config: (not set)

# Layered. A map from each partition's name to its settings. `groups` and `Nodes` name its nodes.
# slurm_partitions: (not set)

# Layered. A map from a hostlist to its NodeName settings, for nodes whose machines need not exist yet. Their hardware
# is never measured.
# slurm_nodes: (not set)

# Layered, per host. The settings of the host's NodeName line. Memory is measured unless you set it. The CPU layout is
# measured unless you set any of its values.
# slurm_node_config: (not set)

# Layered. The settings of cgroup.conf.
# slurm_cgroup_config: (not set)

# Per host. The host's lines of gres.conf. A higher layer replaces the whole list.
# slurm_gres_config: (not set)

# Layered. A map from each switch's or block's name to its `groups`, `Nodes`, `Switches` and `LinkSpeed`. For blocks,
# add the key `BlockSizes`. For several topologies, map each topology's name to its `tree`, `block`, `ring` or `flat`,
# and `cluster_default`.
# slurm_topology: (not set)

# Layered. Further files to install beside slurm.conf. A map from each file's name to its `src` or `content`, and
# optionally its `mode` and the slurm.conf `setting` that should point to it.
# slurm_files: (not set)

# Layered. The settings of slurmdbd.conf.
# slurmdbd_config: (not set)

# Layered. A map from each account's name to its sacctmgr settings. `unix_groups` makes users of those groups' members.
# slurm_accounts: (not set)

# Layered. A map from each user's name to its sacctmgr settings. `accounts` gives the user's associations, and
# `suspended` bars new jobs.
# slurm_users: (not set)

# Layered. A map from each QOS's name to its sacctmgr settings.
# slurm_qos: (not set)

# Layered. A map from each reservation's name to its scontrol settings. `groups` names its nodes, as for a partition.
# slurm_reservations: (not set)

# Layered, per host. The package lists for `client`, `controller`, `compute`, `login`, `database`, `rest`, `jwt`,
# `sackd` and `pam`.
# slurm_packages: (not set)

# Layered. A map from the name of an OS, such as `RedHat` or `Debian-13`, to that OS's values for any of the variables
# above.
# slurm_os_map: (not set)

# Per host. The cluster that the host belongs to. It is also the default for ClusterName.
# slurm_cluster: cluster

# The set of default settings. `shared` runs several jobs on a node, by CPUs and memory. `cloud` runs one job on each
# node. One of `shared`, `cloud`.
# slurm_profile: shared

# The Slurm release that a first install and `upgrade` choose where several are on offer. The offline playbooks validate
# and render for it, or else for 24.11.
# slurm_version: (not set)

# The OS that the offline playbooks render for.
# render_os: Debian-13

# Whether to install Slurm's packages. Set it to false if you install Slurm and its systemd units yourself.
# slurm_install_packages: true

# Whose package names to use. The default is `distribution` on Debian and Ubuntu, and `epel` on the RedHat family. You
# must enable the repository yourself. One of `distribution`, `epel`, `openhpc`, `schedmd`.
# slurm_package_source: (not set)

# Per host. The folder in which the host's Slurm looks for slurm.conf.
# slurm_config_dir: /etc/slurm

# Per host. The folder of Slurm's commands, if they are not on root's PATH.
# slurm_bin_dir: (not set)

# The uid and gid to create SlurmUser with, if no host has that user yet. By default the first free one from 64030.
# slurm_user_id: (not set)

# The hosts whose hardware is measured again, as a hostlist or a list, or `true` for all. Other hosts keep their first
# measurement.
# slurm_remeasure: []

# Allow a change that would lose jobs. Those jobs are cancelled.
# slurm_allow_job_loss: false

# How many seconds to wait for the jobs that block a change, a batch of an upgrade, or a node's maintenance.
# slurm_drain_timeout: 0

# Whether to try each change first on a slurmctld in a sandbox, with a copy of the saved state.
# slurm_rehearse: true

# Allow a change after which no ordinary user's plain job could start.
# slurm_allow_lockout: false

# Leave in place a change to what runs with every job, although no test job could run.
# slurm_allow_untested: false

# The ordinary user who makes the first trial submission and runs the test job. By default the test job runs as the user
# `nobody`.
# slurm_proof_user: ''

# More sbatch options for the trial submissions and the test job, as a string or a list. Each string is split into words
# as a shell would split it.
# slurm_proof_job: []

# How many seconds the verification waits for the controller, for the nodes, and for a free CPU where a change needs a
# test job.
# slurm_proof_timeout: 90

# How many hosts may fail before a change or an upgrade fails as a whole, as a number or as a percentage of the nodes,
# rounded down. The failure of a controller, database host or REST host is never tolerated.
# slurm_tolerated_failures: 1%

# Take over the cluster's lock from a run that was killed on another control machine.
# slurm_break_lock: false

# Whether to install, tune and prepare MariaDB, if StorageHost is localhost.
# slurm_manage_database: true

# `declared` removes the associations, QOS, limits and privileges that the inventory once declared and no longer does.
# `true` also removes those that were made by hand, and `false` removes nothing.
# slurm_prune_accounts: declared

# The address and port on which slurmrestd listens.
# slurm_rest_listen: 127.0.0.1:6820

# Whether hosts that are only compute nodes fetch their configuration from the controller.
# slurm_configless: false

# Per node. Whether to detect the node's NVIDIA and AMD GPUs, remember them, and write its Gres and its lines of
# gres.conf.
# slurm_detect_gpus: false

# Per host. Whether the host is a dynamic node, which registers itself with the controller and is not in slurm.conf.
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

# Your own variables and groups whose names are nearly the collection's, so that they are not refused.
# slurm_own_names: (not set)

# The id of a plan that `--check` or a refusal printed. A plan that takes much away needs it. The run is refused if its
# plan is no longer that one.
# slurm_plan_id: (not set)

# Allow a controller to get an empty accounting database, although its saved state belongs to another database.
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

# Whether to stop slurmctld and slurmdbd before the backup and leave them stopped, in order to move them to other hosts.
# slurm_backup_stop: false

# The archive that `batchyard.cluster.restore` reads, or a folder with the backup that an upgrade made.
# slurm_backup_src: (not set)

# Whether `restore` also restores slurmctld's saved state. If false, it restores only the database.
# slurm_restore_state: true

# Whether `batchyard.cluster.image` puts the cluster's keys, and private files, into the image.
# slurm_image_keys: false

# A file on the control machine to which `batchyard.cluster.doctor` writes its findings. The format is JSON, or
# Prometheus text if the name ends in `.prom`.
# doctor_dest: (not set)
