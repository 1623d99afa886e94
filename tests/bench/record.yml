---
- name: Plan a first converge
  ansible.builtin.import_playbook: batchyard.cluster.site

- name: Record the surveys of that plan
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Copy them out of the run's workspace
      ansible.builtin.copy:
        src: "{{ lookup('ansible.builtin.config', 'DEFAULT_LOCAL_TMP') }}/batchyard/surveys/"
        dest: "{{ surveys }}"
        mode: preserve
      check_mode: false
