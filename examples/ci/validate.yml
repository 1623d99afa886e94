---
- name: Validate one hand-written file
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    file: "{{ lookup('ansible.builtin.env', 'CHECK_FILE') }}"
  tasks:
    - name: Validate Slurm's files
      batchyard.cluster.slurm_validate:
        path: "{{ file }}"
        slurm_version: "{{ lookup('ansible.builtin.env', 'SLURM_VERSION') or omit }}"
      when: file.endswith('.conf')

    - name: Validate YARN's queues
      batchyard.cluster.yarn_validate:
        path: "{{ file }}"
        hadoop_version: "{{ lookup('ansible.builtin.env', 'HADOOP_VERSION') or omit }}"
      when: file.endswith('.xml')
