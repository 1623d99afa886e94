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
          The key, in base64, of 32 to 1024 bytes. One that differs from a running cluster's is refused; the playbook
          C(batchyard.cluster.rotate_keys) installs it.
      munge_key_file:
        type: str
        description:
          The same as a file on the control machine, which may be vaulted. A relative path starts in the inventory's or
          the playbook's folder, or in their C(files) folders. Keep it outside the inventory's, as in C(../keys/munge.key),
          because Ansible reads the files there as lists of hosts and prints what it cannot parse.
      slurm_cluster:
        type: str
        default: cluster
        description: Which cluster the host belongs to. Each has its own key.
