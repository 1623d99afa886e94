---
# `make generate` writes this list of the stages. They are built in
# plugins/plugin_utils/_slurm/operations/rotate.py.
#
# The run reads every host, and reads some again where the plan needs more. It then prints the plan.
# A stage or a step that has nothing to do is left out.
#
# - Lock the cluster
#     On the controller: lock, begin_rotation, keep_partitions. If it fails: A.
# - Make the new keys
#     On the controller. If it fails: B.
# - Stage the new keys
#     On any host: stage_key. If it fails: B.
# - Set a timer that stops slurmctld if the switch takes long
#     On the controller, backup controllers: set_timer. If it fails: C.
# - Switch to the new keys
#     On any host: await_conversion, switch_key, restart, confirm_slurmdbd. If it fails: C.
# - Start slurmctld again
#     On the controller, backup controllers: clear_timer, start, restart, set_timer. If it fails: C.
# - Restart the configless nodes
#     On compute nodes: restart. If it fails: C.
# - Clear slurmctld's timer
#     On the controller: clear_timer. If it fails: C.
# - Make a munge credential
#     On the controller. If it fails: C.
# - Check the munge key
#     On any host: decode_credential. If it fails: C.
# - Verify the new keys
#     On the controller: verify. If it fails: C.
# - Discard the old keys
#     On any host: discard_key_copies. If it fails: D.
# - Unlock the cluster
#     On the controller: finish_rotation. If it fails: D.
#
# A failure on a server fails its stage. Other hosts may fail as far as the operation tolerates.
#
# A. The summary says: Nothing was changed.
# - Resume drained nodes and release the lock
#     On the controller: unlock.
#
# B. The summary says: No key was changed.
# - Discard the new keys
#     On any host: discard_key_copies.
# - Release the lock
#     On the controller: finish_rotation, unlock.
#
# C. The summary says: The new keys did not work, and the cluster is back on its old ones.
# - Keep jobs off partitions that are not UP
#     On the controller: keep_partitions.
# - Set a timer that stops slurmctld if the switch takes long
#     On the controller, backup controllers: set_timer.
# - Switch back to the old keys
#     On any host: await_conversion, switch_key_back, restart, confirm_slurmdbd.
# - Start slurmctld again
#     On the controller, backup controllers: clear_timer, start, restart, set_timer.
# - Restart the configless nodes
#     On compute nodes: restart.
# - Clear slurmctld's timer
#     On the controller: clear_timer.
# - Verify the old keys
#     On the controller: verify_rollback, finish_rollback, finish_rotation, unlock.
#
# D. The summary says: The new keys work, but the rotation is not finished.
# - Resume drained nodes and release the lock
#     On the controller: unlock.

- name: Rotate the clusters' keys
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: rotate
