---
- name: Read the hosts
  batchyard.cluster._survey:
    slurm_only: "{{ _slurm_operation != 'munge' }}"
    operation: "{{ _slurm_operation }}"
  become: true
  ignore_unreachable: true

- name: Plan  # noqa: run-once[task]
  batchyard.cluster._slurm_plan:
    operation: "{{ _slurm_operation }}"
    begins: true
  run_once: true
  register: _slurm_run

- name: Run the next stages
  ansible.builtin.include_tasks: steps.yml
  when: _slurm_run.steps | length > 0
