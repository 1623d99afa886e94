---
- name: Validate hand-written configuration files offline
  hosts: localhost
  gather_facts: false
  tags: [always]
  vars:
    # The files are on the control machine, whatever the inventory sets for all hosts.
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    _validate_paths: "{{ [validate_src | default([], true)] | flatten | map('string') | map('expanduser') | list }}"
    # A module would take a relative path from this playbook's folder.
    _validate_path: "{{ ['.' | realpath, item] | path_join }}"
  tasks:
    - name: Require validate_src
      ansible.builtin.fail:
        msg: "Say which file to validate: -e validate_src=FILE"
      when: _validate_paths | length == 0

    - name: Validate every file, also after an error
      block:
        - name: Validate Slurm's files
          batchyard.cluster.slurm_validate:
            path: "{{ _validate_path }}"
            slurm_version: "{{ slurm_version | default(omit, true) }}"
          loop: "{{ _validate_paths | reject('search', '[.]xml$') | list }}"
      always:
        - name: Validate YARN's queues
          batchyard.cluster.yarn_validate:
            path: "{{ _validate_path }}"
            hadoop_version: "{{ yarn_hadoop_version | default(omit, true) }}"
          loop: "{{ _validate_paths | select('search', '[.]xml$') | list }}"
