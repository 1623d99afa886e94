---
- name: Create a lab whose disks a test can fill
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Start fresh hosts
      ansible.builtin.command:
        argv: "{{ [ansible_playbook_python, '-m', 'tests.faults', scenario] + lookup('ansible.builtin.env', 'LAB').split() }}"
        chdir: "{{ playbook_dir }}/../.."
      vars:
        scenario: "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_NAME') }}"
      changed_when: true
