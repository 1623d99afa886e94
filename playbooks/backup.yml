---
- name: Back up the Slurm clusters
  hosts: "{{ groups | default({}) | batchyard.cluster._slurm_hosts('controllers') }}"
  gather_facts: false
  tags: [slurm]
  vars:
    _slurm_ends_play: true
  tasks:
    - name: Back up the Slurm clusters
      ansible.builtin.import_role:
        name: batchyard.cluster.slurm
        tasks_from: backup.yml
        rolespec_validate: false
