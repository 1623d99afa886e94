---
- name: Rotate the clusters' keys
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: rotate
