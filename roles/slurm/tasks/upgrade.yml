---
- name: Upgrade the clusters
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: upgrade
