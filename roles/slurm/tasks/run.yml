---
- name: Read the hosts
  batchyard.cluster._survey:
    slurm_only: "{{ _slurm_operation != 'munge' }}"
    images: "{{ _slurm_operation == 'image' }}"
    accounts: "{{ _slurm_operation == 'accounts' }}"
  become: true
  ignore_unreachable: true

- name: Plan  # noqa: run-once[task]
  batchyard.cluster._slurm_plan:
    operation: "{{ _slurm_operation }}"
    begins: true
  run_once: true
  register: _slurm_run

- name: Carry out the plan
  ansible.builtin.import_tasks: stages/next.yml
