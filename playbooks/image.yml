---
- name: Prepare images for Slurm
  hosts: "{{ groups | default({}) | batchyard.cluster._slurm_hosts('images') }}"
  gather_facts: false
  tags: [slurm]
  vars:
    _slurm_ends_play: true
  tasks:
    - name: Prepare images for Slurm
      ansible.builtin.import_role:
        name: batchyard.cluster.slurm
        tasks_from: image.yml
        rolespec_validate: false
