---
- name: Converge the Slurm clusters
  hosts: "{{ groups | default({}) | batchyard.cluster._slurm_hosts(beside_yarn=true) }}"
  gather_facts: false
  # Only whole plays have tags, so that no tag can skip a guard.
  tags: [slurm]
  vars:
    _slurm_ends_play: true
  tasks:
    - name: Converge Slurm
      ansible.builtin.import_role:
        name: batchyard.cluster.slurm
        # The plan checks every variable itself, and names the file and line.
        rolespec_validate: false

- name: Converge the YARN clusters
  # Any pattern that matches nothing prints a warning, except one that excludes all.
  hosts: "{{ 'yarn_resourcemanager' if 'yarn_resourcemanager' in groups | default({}) else '!all' }}"
  gather_facts: false
  tags: [yarn]
  tasks:
    - name: Converge the YARN queues
      ansible.builtin.import_role:
        name: batchyard.cluster.yarn
        rolespec_validate: false
