---
- name: Render the clusters' files offline
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Validate the inventory and write the files
      batchyard.cluster._render:
        dest: "{{ render_dir | default('') }}"
        base: "{{ diff_base | default('') }}"
