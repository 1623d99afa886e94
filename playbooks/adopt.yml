---
- name: Adopt a site's configuration offline
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Write an inventory that means the same
      batchyard.cluster._adopt:
        src: "{{ adopt_src | default('') }}"
        dest: "{{ adopt_dest | default('') }}"
        slurm_version: "{{ slurm_version | default('') | string }}"
        hadoop_version: "{{ yarn_hadoop_version | default('') | string }}"
