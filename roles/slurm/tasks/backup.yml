---
# `make generate` writes this list of the stages. They are built in
# plugins/plugin_utils/_slurm/operations/backup/save.py.
#
# The run reads every host, and reads some again where the plan needs more. It then prints the plan.
# A stage or a step that has nothing to do is left out.
#
# - Lock the cluster
#     On the controller: lock. If it fails: A.
# - Remove the files of any unfinished backup
#     On the control machine. If it fails: B.
# - Stop the backup controllers
#     On backup controllers: retire. If it fails: B.
# - Save the controller's state, keys and records
#     On the controller: save_state. If it fails: B.
# - Save the accounting database
#     On the database host: await_conversion, retire, dump_database. If it fails: B.
# - Copy the backup to the control machine
#     On the controller, the database host. If it fails: B.
# - Write the archive
#     On the control machine. If it fails: B.
# - Release the lock
#     On the controller: unlock. If it fails: A.
#
# A failure on a server fails its stage. Other hosts may fail as far as the operation tolerates.
#
# A. The summary says: Nothing was changed.
# - Resume drained nodes and release the lock
#     On the controller: unlock.
#
# B. The summary says: No backup was written.
# - Remove the temporary files from the hosts, and start the stopped daemons
#     On the controller, backup controllers, the database host: clear_transfer_folder, start, await_conversion,
#     confirm_slurmdbd.
# - Remove the temporary files from the control machine
#     On the control machine.
# - Resume drained nodes and release the lock
#     On the controller: unlock.

- name: Back up the Slurm clusters
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: backup
