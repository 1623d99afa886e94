---
- name: Plan a first converge
  ansible.builtin.import_playbook: batchyard.cluster.site

- name: Record the surveys of that plan
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Copy them out of the run's workspace
      ansible.builtin.shell: cp -r "$ANSIBLE_LOCAL_TEMP"/*/batchyard/surveys {{ surveys | quote }}
      changed_when: true
      check_mode: false
