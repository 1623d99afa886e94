---
# No stage fails the play. The plan reads each host's result, and decides whether to go on or to roll back.
# Each entry file beside this one lists its stages.
- name: List the stages to come
  ansible.builtin.include_tasks: stages/{{ _slurm_task.file }}
  loop: "{{ _slurm_run.tasks }}"
  loop_control:
    loop_var: _slurm_task
    label: "{{ _slurm_task.name }}"

- name: Check the results  # noqa: run-once[task]
  batchyard.cluster._slurm_plan:
    operation: "{{ _slurm_run.operation }}"
  run_once: true
  register: _slurm_run

- name: Go on, or roll back
  ansible.builtin.include_tasks: stages.yml
  # maintain.yml takes the rounds, which are too many to nest.
  when: _slurm_run.tasks | length > 0 and not _slurm_run.round
