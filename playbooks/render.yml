---
- name: Render the clusters' files offline
  hosts: localhost
  gather_facts: false
  # One task serves both Slurm and YARN, so neither tag may skip it.
  tags: [always]
  tasks:
    - name: Validate the inventory and write the files
      batchyard.cluster._render:
        dest: "{{ render_dir | default('') }}"
        base: "{{ diff_base | default('') }}"
