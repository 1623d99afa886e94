---
# Generated from meta/argument_specs.yml, which says what each variable means.
# They are comments, because a role default would be a layer that the playbook render cannot see.
#
# yarn_queues: (not set)
# yarn_scheduler_config: (not set)
# yarn_cluster: cluster
# yarn_cluster_size: (not set)
# yarn_allow_queue_removal: false
# yarn_drain_timeout: 300
# yarn_uncompared_settings: (not set)
# yarn_hadoop_version: (not set)
# yarn_conf_dir: (not set)
# yarn_command: - yarn
# yarn_user: (not set)
# yarn_kerberos_principal: (not set)
# yarn_kerberos_keytab: (not set)
# yarn_web_url: (not set)
# yarn_ca_file: (not set)
