---
argument_specs:
  main:
    short_description: Install munge and give every host of a cluster one key
    description:
      - A running cluster keeps its key. A new one gets the supplied key, or else a generated one.
      - The run ends by decoding, on every host, a credential that another host made.
    examples: |
      - name: Give these hosts one munge key
        hosts: all
        gather_facts: false
        roles:
          - batchyard.cluster.munge
    options:
      munge_key:
        type: str
        description:
          The munge key, 32 to 1024 bytes in base64. A key that differs from a running cluster's is refused. To replace
          that one, run the playbook C(batchyard.cluster.rotate_keys).
      munge_key_file:
        type: str
        description:
          A file on the control machine that holds the munge key. It may be vaulted. A relative path starts in the
          inventory's or the playbook's folder, or in their C(files) folders. Keep the file outside the inventory's
          folder, as in C(../keys/munge.key), because Ansible reads the files there as lists of hosts and prints what it
          cannot parse.
      slurm_cluster:
        type: str
        default: cluster
        description: Per host. The cluster that the host belongs to. Each cluster has its own key.
