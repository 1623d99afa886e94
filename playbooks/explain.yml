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
        host: "{{ explain_host | default('') }}"
        role: "{{ explain_role | default('') }}"
        slurm_submitter: "{{ slurm_submitter | default('') }}"
        slurm_submitter_groups: "{{ slurm_submitter_groups | default('') }}"
        slurm_submitter_job: "{{ slurm_submitter_job | default('') }}"
        yarn_submitter: "{{ yarn_submitter | default('') }}"
        yarn_submitter_groups: "{{ yarn_submitter_groups | default('') }}"
