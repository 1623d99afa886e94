---
# `make generate` writes this list of the stages. They are built in
# plugins/plugin_utils/_slurm/operations/munge.py.
#
# The run reads every host, and reads some again where the plan needs more. It then prints the plan.
# A stage or a step that has nothing to do is left out.
#
# - Install munge
#     On the controller, compute nodes. If it fails: A.
# - Get the munge key
#     On the controller. If it fails: A.
# - Install the munge key
#     On the controller, compute nodes: install_key, enable, restart. If it fails: A.
# - Make a munge credential
#     On the controller. If it fails: A.
# - Check the munge key
#     On the controller, compute nodes: decode_credential. If it fails: A.
#
# A failure on a server fails its stage. Other hosts may fail as far as the operation tolerates.
#
# A. The summary says: Not every host has the cluster's key.

- name: Give the hosts one munge key
  # The role slurm has the one mechanism that surveys hosts and hands out keys. This touches nothing of Slurm's.
  ansible.builtin.import_role:
    name: batchyard.cluster.slurm
    tasks_from: run.yml
    rolespec_validate: false
  vars:
    _slurm_operation: munge
