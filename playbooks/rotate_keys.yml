---
- name: Rotate the Slurm clusters' keys
  hosts: "{{ groups | default({}) | batchyard.cluster._slurm_hosts }}"
  gather_facts: false
  tags: [slurm]
  vars:
    _slurm_ends_play: true
  tasks:
    - name: Rotate the Slurm clusters' keys
      ansible.builtin.import_role:
        name: batchyard.cluster.slurm
        tasks_from: rotate_keys.yml
        rolespec_validate: false
