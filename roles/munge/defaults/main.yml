---
# Generated from meta/argument_specs.yml, which says what each variable means.
# They are comments, because a role default would be a layer that the playbook render cannot see.
#
# munge_key: (not set)
# munge_key_file: (not set)
# slurm_cluster: cluster
