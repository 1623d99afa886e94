---
- name: "{{ _slurm_task.name }}"  # noqa: ignore-errors
  batchyard.cluster._slurm_stage:
    number: "{{ _slurm_task.number }}"
  become: true
  timeout: "{{ _slurm_task.seconds }}"
  ignore_errors: true
  ignore_unreachable: true
