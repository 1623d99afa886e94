---
# `make generate` writes this list of the stages. They are built in
# plugins/plugin_utils/_slurm/operations/maintain.py.
#
# The run reads every host, and reads some again where the plan needs more. It then prints the plan.
# A stage or a step that has nothing to do is left out.
#
# - Read the site's tasks
#     On the controller, compute nodes. If it fails: A.
# - Hold the nodes
#     On the controller: lock, hold_nodes. If it fails: A.
# - Drain the next nodes, and wait until one is free
#     On the controller: await_free_nodes. If it fails: B.
# - In each round: keep the closed partitions closed
#     On the controller: keep_partitions. If it fails: B.
# - In each round: run the site's tasks
#     On the controller, compute nodes. If it fails: B.
# - In each round: look for jobs again
#     On the controller: recheck_jobs. If it fails: B.
# - In each round: reboot
#     On compute nodes. If it fails: B.
# - In each round: run a test job and resume
#     On the controller: resume_nodes. If it fails: B.
# - Finish the maintenance
#     On the controller: finish_maintenance. If it fails: B.
#
# A failure on a server fails its stage. Other hosts may fail as far as the operation tolerates.
#
# A. The summary says: Nothing was changed.
# - Resume the nodes that were waiting, and release the others
#     On the controller: release_nodes, unlock.
#
# B. The summary says: The maintenance has not finished. A node that has failed stays drained.
# - Resume the nodes that were waiting, and release the others
#     On the controller: release_nodes, unlock.

- name: Maintain Slurm nodes
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: maintain

- name: Maintain the nodes as they become free
  ansible.builtin.include_tasks: stages/rounds.yml
  when: _slurm_run.tasks | length > 0 and inventory_hostname in _slurm_run.round.members
