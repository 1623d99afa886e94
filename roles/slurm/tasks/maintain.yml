---
- name: Maintain Slurm nodes
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: maintain
