---
- name: Install the newest Slurm packages
  ansible.builtin.include_role:
    name: batchyard.cluster.munge
    tasks_from: packages.yml
    rolespec_validate: false
  vars:
    _munge_packages: "{{ _slurm_host.packages }}"
    _munge_family: "{{ _slurm_host.family }}"
    _munge_package_state: latest
  when: _slurm_host.packages | length > 0
