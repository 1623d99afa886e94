---
# `make generate` writes this list of the stages. They are built in
# plugins/plugin_utils/_slurm/operations/upgrade.py.
#
# The run reads every host, and reads some again where the plan needs more. It then prints the plan.
# A stage or a step that has nothing to do is left out.
#
# - Lock the cluster
#     On the controller: lock. If it fails: A.
# - Check that the backup can be made
#     On the controller, the database host: check_backup. If it fails: A.
# - Rehearse with the new slurmctld
#     On the controller: download_upgrades, check_test_user, rehearse. If it fails: A.
# - Count the jobs
#     On the controller: try_submissions, count_work, keep_partitions. If it fails: A.
# - Stop slurmctld and slurmdbd
#     On the controller, backup controllers, the database host: await_conversion, stop. If it fails: B.
# - Back up the controller's state and the database
#     On the controller, the database host: back_up. If it fails: B.
# - Upgrade the database hosts
#     On the database host. If it fails: C.
# - Start slurmdbd, which converts the database
#     On the database host: await_conversion, put_files, restart, confirm_slurmdbd. If it fails: C.
# - Upgrade the controllers
#     On the controller, backup controllers. If it fails: C.
# - Start slurmctld
#     On the controller, backup controllers: put_files, restart. If it fails: C.
# - Drain each batch and wait for its jobs
#     On the controller: drain. If it fails: C.
# - Upgrade the idle hosts of each batch
#     On login and REST hosts, compute nodes. If it fails: C.
# - Restart the daemons of each batch
#     On login and REST hosts, compute nodes: put_files, restart. If it fails: C.
# - Verify the upgrade
#     On the controller: verify, unlock. If it fails: C.
#
# A failure on a server fails its stage. Other hosts may fail as far as the operation tolerates.
#
# A. The summary says: Nothing was changed.
# - Resume drained nodes and release the lock
#     On the controller: unlock.
#
# B. The summary says: Nothing was upgraded, because the daemons could not be stopped or the backup failed.
# - Start slurmdbd and slurmctld again
#     On the controller, backup controllers, the database host: put_files, start, await_conversion, confirm_slurmdbd.
# - Resume drained nodes and release the lock
#     On the controller: unlock.
#
# C. The summary says: The upgrade stopped partway. Hosts that were upgraded stay so, because Slurm cannot be
# downgraded.
# - Start slurmdbd and slurmctld again
#     On the controller, backup controllers, the database host: put_files, start, await_conversion, confirm_slurmdbd.
# - Resume drained nodes and release the lock
#     On the controller: unlock.

- name: Upgrade the clusters
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: upgrade
