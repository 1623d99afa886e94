---
- name: Prepare images for Slurm
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: image
