---
# No stage fails the play. The plan reads each host's result, and decides whether to go on or to roll back.
# Each operation lists its stages in plugins/plugin_utils/_slurm: see docs/architecture.md.
- name: Queue the stages
  ansible.builtin.include_tasks: steps/{{ _slurm_step.file }}
  loop: "{{ _slurm_run.steps }}"
  loop_control:
    loop_var: _slurm_step
    label: "{{ _slurm_step.name }}"

- name: Check the results  # noqa: run-once[task]
  batchyard.cluster._slurm_plan:
    operation: "{{ _slurm_run.operation }}"
  run_once: true
  register: _slurm_run

- name: Run the next stages
  ansible.builtin.include_tasks: steps.yml
  when: _slurm_run.steps | length > 0
