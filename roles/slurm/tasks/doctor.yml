---
- name: Survey and plan
  ansible.builtin.import_tasks: survey.yml

- name: Look closer
  ansible.builtin.include_tasks: look.yml
  when: _slurm_plan.has_questions

- name: Report
  ansible.builtin.debug:
    msg: "{{ _slurm_plan.summary.splitlines() }}"
  run_once: true
