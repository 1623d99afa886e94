---
- name: List the Slurm clusters' changes
  hosts: "{{ groups | default({}) | batchyard.cluster._slurm_hosts('controllers', beside_yarn=true) }}"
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

- name: List the YARN clusters' changes
  hosts: "{{ 'yarn_resourcemanager' if 'yarn_resourcemanager' in groups | default({}) else '!all' }}"
  gather_facts: false
  tags: [yarn]
  tasks:
    - name: List the YARN clusters' changes
      ansible.builtin.import_role:
        name: batchyard.cluster.yarn
        tasks_from: history.yml
        rolespec_validate: false
