---
- name: Examine the clusters
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: doctor
