---
- name: List the Slurm clusters' changes
  hosts: "{{ groups | default({}) | batchyard.cluster._slurm_hosts('controllers') }}"
  gather_facts: false
  tags: [slurm]
  vars:
    _slurm_ends_play: true
  tasks:
    - name: List the Slurm clusters' changes
      ansible.builtin.import_role:
        name: batchyard.cluster.slurm
        tasks_from: history.yml
        rolespec_validate: false
