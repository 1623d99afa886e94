---
- name: Compare the inventory with an earlier rendering offline
  hosts: localhost
  gather_facts: false
  # One task serves both Slurm and YARN, so neither tag may skip it.
  tags: [always]
  tasks:
    - name: Validate the inventory and show the plan
      batchyard.cluster._render:
        needs: base
        base: "{{ diff_base | default('') }}"
        markdown: "{{ diff_dest | default('') }}"
        dest: "{{ render_dir | default('') }}"
