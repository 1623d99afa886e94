---
- name: Look closer
  ansible.builtin.include_tasks: look.yml
  when: _slurm_plan.has_questions

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ _slurm_plan.summary.splitlines() }}"
  run_once: true
  when: _slurm_plan.summary != ''

- name: Carry out the plan
  ansible.builtin.include_tasks: change.yml
  when:
    - inventory_hostname in _slurm_plan.hosts
    - not ansible_check_mode
