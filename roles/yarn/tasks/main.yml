---
- name: Read the ResourceManagers
  batchyard.cluster._yarn_survey:
  register: _yarn_survey
  become: true

- name: Plan  # noqa: run-once[task]
  batchyard.cluster._yarn_plan:
  run_once: true
  register: _yarn_plan

# The plan has written this file. It has a task for each stage of plugin_utils/_yarn/live/stages.py, and the summary.
- name: Carry out the plan
  ansible.builtin.include_tasks: "{{ _yarn_plan.file }}"
  when: _yarn_plan.file != ''
