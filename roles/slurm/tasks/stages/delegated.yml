---
- name: "{{ _slurm_task.name }}"  # noqa: ignore-errors run-once[task]
  batchyard.cluster._slurm_stage:
    number: "{{ _slurm_task.number }}"
  loop: "{{ _slurm_task.hosts }}"
  loop_control:
    loop_var: _slurm_host
  delegate_to: "{{ _slurm_host }}"
  run_once: true
  become: true
  timeout: "{{ _slurm_task.seconds }}"
  ignore_errors: true
  ignore_unreachable: true
