---
- name: Destroy the lab
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Remove the hosts and their network
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, remove, "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_NAME') }}"]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
