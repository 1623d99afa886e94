---
# No stage fails the play. The plan reads each host's result, and decides whether to go on or to roll back.
- name: Check the results  # noqa: run-once[task]
  batchyard.cluster._slurm_plan:
    operation: "{{ _slurm_run.operation }}"
  run_once: true
  register: _slurm_run

- name: Go on, or roll back
  ansible.builtin.import_tasks: next.yml
