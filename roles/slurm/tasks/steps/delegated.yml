---
- name: "{{ _slurm_step.name }}"  # noqa: ignore-errors run-once[task]
  batchyard.cluster._slurm_stage:
    step: "{{ _slurm_step.number }}"
  loop: "{{ _slurm_step.hosts }}"
  loop_control:
    loop_var: _slurm_host
  delegate_to: "{{ _slurm_host }}"
  run_once: true
  become: true
  timeout: "{{ _slurm_step.seconds }}"
  ignore_errors: true
  ignore_unreachable: true
