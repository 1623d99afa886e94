---
# `make generate` writes this list of the stages. They are built in
# plugins/plugin_utils/_slurm/operations/backup/restore.py.
#
# The run reads every host, and reads some again where the plan needs more. It then prints the plan.
# A stage or a step that has nothing to do is left out.
#
# - Lock the cluster
#     On the controller: lock. If it fails: A.
# - Create the service users, and pin Slurm's release
#     On the controller, backup controllers, the database host: create_user, pin_release. If it fails: B.
# - Install the packages
#     On the controller, backup controllers, the database host. If it fails: B.
# - Copy the state to the controller
#     On the controller. If it fails: B.
# - Recall the accounts that the backup declares
#     On the controller: recall_accounts. If it fails: B.
# - Restore the controller's state
#     On the controller: load_state, recall_accounts. If it fails: B.
# - Read the hosts again
#     On the controller, backup controllers, the database host. If it fails: B.
#
# After those the run plans a second time.
#
# - Lock the cluster
#     On the controller: lock. If it fails: B.
# - Write a test file in the primary's StateSaveLocation
#     On the controller: check_shared_state. If it fails: B.
# - Read that file on each backup controller
#     On backup controllers: check_shared_state. If it fails: B.
# - Lock the cluster, rehearse and check the jobs
#     On the controller: lock, parse_files, check_test_user, try_submissions, clear_jobs, begin, count_work,
#     keep_partitions. If it fails: B.
# - Get the munge key
#     On compute nodes. If it fails: B.
# - Install the munge key
#     On the controller, backup controllers, the database host: install_key, enable, restart. If it fails: B.
# - Get the other keys, and a munge credential
#     On the controller. If it fails: B.
# - Write the files
#     On any host: await_conversion, decode_credential, pin_release, write_files, install_key, prepare_database. If it
#     fails: B.
# - Copy the accounting database to its host
#     On the database host. If it fails: B.
# - Load the accounting database
#     On the database host: load_database. If it fails: B.
# - Restart the daemons that go before slurmctld
#     On the database host: await_conversion, restart, confirm_slurmdbd. If it fails: B.
# - Declare accounts, users and QOS
#     On the controller: declare_accounts. If it fails: B.
# - Bring the restored queue up to date
#     On the controller: mend_queue. If it fails: B.
# - Restart slurmctld
#     On the controller, backup controllers: restart. If it fails: B.
# - Restart the daemons that go after slurmctld
#     On login and REST hosts, compute nodes: restart. If it fails: B.
# - Verify the change
#     On the controller: await_controller, declare_awaited_limits, verify, record_accounts, finish. If it fails: B.
# - Close the records of lost jobs
#     On the controller: close_runaway_jobs, name_privileges. If it fails: B.
#
# A failure on a server fails its stage. Other hosts may fail as far as the operation tolerates.
#
# A. The summary says: Nothing was changed.
# - Resume drained nodes and release the lock
#     On the controller: unlock.
#
# B. The summary says: The restore has not finished, and slurmctld may not be running.
# - Remove the temporary files from the hosts
#     On the controller, the database host: clear_transfer_folder.
# - Resume drained nodes and release the lock
#     On the controller: unlock.

- name: Restore a Slurm cluster
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: restore
