---
# Debian would start each daemon as it is installed, before it has a configuration or the cluster's key.
- name: Install packages with apt, without starting their daemons
  ansible.builtin.apt:
    name: "{{ _munge_packages }}"
    state: "{{ _munge_package_state | default('present') }}"
    install_recommends: false
    policy_rc_d: 101
    update_cache: true
    lock_timeout: 300
  when: _munge_family == 'Debian'

- name: Install packages
  ansible.builtin.package:
    name: "{{ _munge_packages }}"
    state: "{{ _munge_package_state | default('present') }}"
  when: _munge_family != 'Debian'
