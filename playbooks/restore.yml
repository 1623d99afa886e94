---
- name: Restore a Slurm cluster
  hosts: "{{ groups | default({}) | batchyard.cluster._slurm_hosts }}"
  gather_facts: false
  tags: [slurm]
  vars:
    _slurm_ends_play: true
  tasks:
    - name: Restore a Slurm cluster
      ansible.builtin.import_role:
        name: batchyard.cluster.slurm
        tasks_from: restore.yml
        rolespec_validate: false
