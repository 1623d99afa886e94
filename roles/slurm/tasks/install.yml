---
- name: Lock the cluster
  ansible.builtin.import_tasks: lock.yml

# Before the packages, which would each choose a uid of their own.
- name: Create the service accounts' groups
  ansible.builtin.group:
    name: "{{ item.name }}"
    gid: "{{ item.gid }}"
    system: true
  loop: "{{ _slurm_host.users | rejectattr('has_group') }}"
  loop_control:
    label: "{{ item.name }}"

- name: Create the service accounts
  ansible.builtin.user:
    name: "{{ item.name }}"
    uid: "{{ item.uid }}"
    group: "{{ item.name }}"
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
  loop: "{{ _slurm_host.users }}"
  loop_control:
    label: "{{ item.name }}"

- name: Install the packages
  ansible.builtin.include_role:
    name: batchyard.cluster.munge
    tasks_from: packages.yml
    rolespec_validate: false
  vars:
    _munge_packages: "{{ _slurm_host.packages }}"
    _munge_family: "{{ _slurm_host.family }}"
  when: _slurm_host.packages | length > 0

- name: Plan again, for the Slurm that was installed
  ansible.builtin.include_tasks: look.yml
