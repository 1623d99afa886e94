---
# Generated from meta/argument_specs.yml. Set these variables in your inventory.
# They are comments, because a role default would be a layer that the playbook render cannot see.

# The munge key, 32 to 1024 bytes in base64. Only the playbook `rotate_keys` replaces a running cluster's key.
# munge_key: (not set)

# A file on the control machine that holds the munge key, plain or vaulted. A relative path starts in the inventory's or
# the playbook's folder, or in their `files`. Keep it outside the inventory's folder, as in `../keys/munge.key`, or
# Ansible may print it.
# munge_key_file: (not set)

# Per host. The cluster that the host belongs to. Each cluster has its own key.
# slurm_cluster: cluster
