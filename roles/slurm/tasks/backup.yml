---
- name: Back up the Slurm clusters
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: backup
