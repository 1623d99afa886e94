---
- name: Apply the Slurm clusters' accounts, users, QOS and reservations
  hosts: "{{ groups | default({}) | batchyard.cluster._slurm_hosts('controllers') }}"
  gather_facts: false
  tags: [slurm]
  vars:
    _slurm_ends_play: true
  tasks:
    - name: Apply the Slurm clusters' accounts, users, QOS and reservations
      ansible.builtin.import_role:
        name: batchyard.cluster.slurm
        tasks_from: accounts.yml
        rolespec_validate: false
