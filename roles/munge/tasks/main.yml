---
- name: Survey the hosts
  batchyard.cluster._survey:
  ignore_unreachable: true
  become: true

- name: Survey the Slurm controllers outside the play, which may hold the key  # noqa: run-once[task]
  batchyard.cluster._survey:
  loop: "{{ groups.slurm_controller | default([]) | difference(ansible_play_hosts_all) }}"
  delegate_to: "{{ item }}"
  run_once: true
  ignore_unreachable: true
  become: true

- name: Plan  # noqa: run-once[task]
  batchyard.cluster._munge_plan:
  run_once: true
  register: _munge_planned

- name: Give the hosts their key
  ansible.builtin.include_tasks: converge.yml
  vars:
    _munge_plan: "{{ _munge_planned }}"
  when:
    - _munge_host | length > 0
    - not ansible_check_mode
