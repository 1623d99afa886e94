---
- name: Explain the clusters' settings offline
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Show each value, where it was set, and what it overrode
      batchyard.cluster._explain:
        name: "{{ explain | default('') }}"
        submitter: "{{ yarn_submitter | default('') }}"
        groups: "{{ yarn_submitter_groups | default([], true) }}"
