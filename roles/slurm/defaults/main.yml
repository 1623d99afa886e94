---
# Generated from meta/argument_specs.yml, which says what each variable means.
# They are comments, because a role default would be a layer that the playbook render cannot see.
#
# slurm_config: (not set)
# slurm_partitions: (not set)
# slurm_nodes: (not set)
# slurm_node_config: (not set)
# slurm_cgroup_config: (not set)
# slurm_gres_config: (not set)
# slurm_topology: (not set)
# slurm_files: (not set)
# slurmdbd_config: (not set)
# slurm_accounts: (not set)
# slurm_users: (not set)
# slurm_qos: (not set)
# slurm_packages: (not set)
# slurm_os_map: (not set)
# slurm_cluster: cluster
# slurm_profile: shared
# slurm_version: (not set)
# render_os: Debian-13
# slurm_install_packages: true
# slurm_package_source: (not set)
# slurm_config_dir: /etc/slurm
# slurm_bin_dir: (not set)
# slurm_user_id: (not set)
# slurm_remeasure: (not set)
# slurm_allow_job_loss: false
# slurm_drain_timeout: 0
# slurm_rehearse: true
# slurm_allow_lockout: false
# slurm_proof_user: ''
# slurm_proof_job: []
# slurm_proof_timeout: 90
# slurm_tolerated_failures: 1%
# slurm_break_lock: false
# slurm_manage_database: true
# slurm_prune_accounts: false
# slurm_rest_listen: 127.0.0.1:6820
# slurm_configless: false
# slurm_detect_gpus: false
# slurm_dynamic_node: false
# slurm_pam_adopt: false
# slurm_pam_exempt_groups: (not set)
# slurm_rotate: (not set)
# slurm_upgrade_batch: 20
# slurm_plan_id: (not set)
# slurm_allow_empty_database: false
# slurm_maintain_nodes: (not set)
# slurm_maintain_tasks: (not set)
# slurm_maintain_reboot: false
# slurm_maintain_batch: 1
# slurm_maintain_reason: maintenance
# slurm_reboot_timeout: 1800
# slurm_backup_dest: (not set)
# slurm_backup_stop: false
# slurm_backup_src: (not set)
# slurm_restore_state: true
# slurm_image_keys: false
# doctor_dest: (not set)
