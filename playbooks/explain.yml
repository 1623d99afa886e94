---
- name: Explain the clusters' settings offline
  hosts: localhost
  gather_facts: false
  # One task serves both Slurm and YARN, so neither tag may skip it.
  tags: [always]
  tasks:
    - name: Show each value, where it was set, and what it overrode
      batchyard.cluster._explain:
        name: "{{ explain | default('') }}"
        submitter: "{{ yarn_submitter | default('') }}"
        groups: "{{ yarn_submitter_groups | default([], true) }}"
