---
- name: Look closer
  ansible.builtin.include_tasks: look.yml
  when: _slurm_plan.has_questions

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ _slurm_plan.summary.splitlines() }}"
  run_once: true
  when: _slurm_plan.summary != ''
