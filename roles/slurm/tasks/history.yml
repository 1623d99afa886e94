---
- name: List the Slurm clusters' changes
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: history
