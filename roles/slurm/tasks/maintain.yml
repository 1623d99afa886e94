---
# `make generate` writes this list of the stages. They are built in
# plugins/plugin_utils/_slurm/operations/maintain.py.
#
# The run reads every host, and reads some again where the plan needs more. It then prints the plan.
# A stage or a step that has nothing to do is left out.
#
# - Read the site's tasks
#     On compute nodes. If it fails: A.
# - Lock the cluster
#     On the controller: lock. If it fails: A.
# - For each batch: drain and wait for the jobs
#     On the controller: drain_batch, await_batch. If it fails: B.
# - For each batch: run the site's tasks
#     On compute nodes. If it fails: B.
# - For each batch: reboot
#     On compute nodes. If it fails: B.
# - For each batch: run a test job and resume
#     On the controller: resume_batch. If it fails: B.
# - Finish the maintenance
#     On the controller: finish_maintenance. If it fails: B.
#
# A failure on a server fails its stage. Other hosts may fail as far as the operation tolerates.
#
# A. The summary says: Nothing was changed.
# - Resume drained nodes and release the lock
#     On the controller: unlock.
#
# B. The summary says: The maintenance has not finished. A node that has failed stays drained.
# - Resume drained nodes and release the lock
#     On the controller: unlock.

- name: Maintain Slurm nodes
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: maintain
