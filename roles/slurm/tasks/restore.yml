---
- name: Restore a Slurm cluster
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: restore
