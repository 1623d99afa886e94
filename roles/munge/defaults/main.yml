---
# Generated from meta/argument_specs.yml. Set these variables in your inventory.
# They are comments, because a role default would be a layer that the playbook render cannot see.

# The munge key, 32 to 1024 bytes in base64. A key that differs from a running cluster's is refused. To replace that
# one, run the playbook `batchyard.cluster.rotate_keys`.
# munge_key: (not set)

# A file on the control machine that holds the munge key. It may be vaulted. A relative path starts in the inventory's
# or the playbook's folder, or in their `files` folders. Keep the file outside the inventory's folder, as in
# `../keys/munge.key`, because Ansible reads the files there as lists of hosts and prints what it cannot parse.
# munge_key_file: (not set)

# Per host. The cluster that the host belongs to. Each cluster has its own key.
# slurm_cluster: cluster
