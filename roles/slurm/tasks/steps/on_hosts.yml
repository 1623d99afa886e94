---
- name: "{{ _slurm_step.name }}"  # noqa: ignore-errors
  batchyard.cluster._slurm_stage:
    step: "{{ _slurm_step.number }}"
  become: true
  timeout: "{{ _slurm_step.seconds }}"
  ignore_errors: true
  ignore_unreachable: true
