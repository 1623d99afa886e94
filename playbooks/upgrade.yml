---
- name: Upgrade the Slurm clusters
  hosts: "{{ groups | default({}) | batchyard.cluster._slurm_hosts }}"
  gather_facts: false
  tags: [slurm]
  vars:
    _slurm_ends_play: true
  tasks:
    - name: Upgrade the Slurm clusters
      ansible.builtin.import_role:
        name: batchyard.cluster.slurm
        tasks_from: upgrade.yml
        rolespec_validate: false
