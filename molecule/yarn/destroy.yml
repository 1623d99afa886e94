---
- name: Destroy the lab
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Stop the ResourceManagers
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", molecule/yarn/tests/managers.py, stop]
        chdir: "{{ playbook_dir }}/../.."
      environment:
        PYTHONPATH: .
      changed_when: true
