---
- name: Examine the Slurm clusters
  hosts: "{{ groups | default({}) | batchyard.cluster._slurm_hosts(beside_yarn=true) }}"
  gather_facts: false
  tags: [slurm]
  vars:
    _slurm_ends_play: true
  tasks:
    - name: Examine the Slurm clusters
      ansible.builtin.import_role:
        name: batchyard.cluster.slurm
        tasks_from: doctor.yml
        rolespec_validate: false

- name: Examine the YARN clusters
  hosts: "{{ 'yarn_resourcemanager' if 'yarn_resourcemanager' in groups | default({}) else '!all' }}"
  gather_facts: false
  tags: [yarn]
  tasks:
    - name: Examine the YARN clusters
      ansible.builtin.import_role:
        name: batchyard.cluster.yarn
        tasks_from: doctor.yml
        rolespec_validate: false
