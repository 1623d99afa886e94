---
# The role slurm has the one mechanism that surveys hosts and hands out keys. This operation touches nothing of Slurm's.
- name: Give the hosts one munge key
  ansible.builtin.import_role:
    name: batchyard.cluster.slurm
    tasks_from: run.yml
    rolespec_validate: false
  vars:
    _slurm_operation: munge
