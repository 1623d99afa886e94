---
- name: Survey the hosts
  batchyard.cluster._survey:
    slurm_only: true
  ignore_unreachable: true
  become: true

- name: Compare the inventory with the hosts
  batchyard.cluster._slurm_plan:
    purpose: "{{ _slurm_purpose }}"
  run_once: true
  register: _slurm_plan
