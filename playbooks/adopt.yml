---
- name: Read the running site
  # Any pattern that matches nothing prints a warning, except one that excludes all.
  hosts: "{{ ['all', adopt_host] if adopt_host | default('') and not adopt_src | default('') else '!all' }}"
  gather_facts: false
  tags: [always]
  become: true
  ignore_unreachable: true
  # At -vvv Ansible would show the files. The last task reports whatever fails here.
  no_log: true
  tasks:
    - name: Read the controller
      batchyard.cluster._read_site:
        is_controller: true
      when: inventory_hostname == adopt_host

    - name: Read the hosts that its slurm.conf names
      batchyard.cluster._read_site:
        is_controller: false
      when: inventory_hostname != adopt_host

- name: Adopt a site's configuration
  hosts: localhost
  gather_facts: false
  tags: [always]
  tasks:
    - name: Write an inventory that means the same
      batchyard.cluster._adopt:
        src: "{{ adopt_src | default('') }}"
        host: "{{ adopt_host | default('') | string }}"
        dest: "{{ adopt_dest | default('') }}"
        slurm_version: "{{ slurm_version | default('') | string }}"
        hadoop_version: "{{ yarn_hadoop_version | default('') | string }}"
