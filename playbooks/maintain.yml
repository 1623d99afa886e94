---
- name: Maintain Slurm nodes
  hosts: "{{ groups | default({}) | batchyard.cluster._slurm_hosts }}"
  gather_facts: false
  tags: [slurm]
  vars:
    _slurm_ends_play: true
  tasks:
    - name: Maintain Slurm nodes
      ansible.builtin.import_role:
        name: batchyard.cluster.slurm
        tasks_from: maintain.yml
        rolespec_validate: false
