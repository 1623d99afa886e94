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
          The munge key, 32 to 1024 bytes in base64. Only the playbook C(rotate_keys) replaces a running cluster's key.
      munge_key_file:
        type: str
        description:
          A file on the control machine that holds the munge key, plain or vaulted. A relative path starts in the
          inventory's or the playbook's folder, or in their C(files). Keep it outside the inventory's folder, as in
          C(../keys/munge.key), or Ansible may print it.
      slurm_cluster:
        type: str
        default: cluster
        description: Per host. The cluster that the host belongs to. Each cluster has its own key.
