---
# `make generate` writes this list of the stages. They are built in
# plugins/plugin_utils/_slurm/operations/site/converge.py, change.py, rollback.py.
#
# The run reads every host, and reads some again where the plan needs more. It then prints the plan.
# A stage or a step that has nothing to do is left out.
#
# - Lock the cluster
#     On the controller: lock. If it fails: A.
# - Create the service users, and pin Slurm's release
#     On any host: create_user, pin_release. If it fails: B.
# - Install the packages
#     On any host. If it fails: B.
# - Read the hosts again
#     On any host. If it fails: B.
#
# After those the run plans a second time.
#
# - Check that the database holds the cluster
#     On the database host: check_database. If it fails: A or B.
# - Lock the cluster
#     On the controller: lock. If it fails: A or B.
# - Write a test file in the primary's StateSaveLocation
#     On the controller: check_shared_state. If it fails: A or B.
# - Read that file on each backup controller
#     On backup controllers: check_shared_state. If it fails: A or B.
# - Lock the cluster, rehearse and check the jobs
#     On the controller: lock, parse_files, check_test_user, rehearse, try_submissions, clear_jobs, hold_cpus, begin,
#     count_work, keep_partitions. If it fails: A or B.
# - Move reservations off the nodes and partitions that go
#     On the controller: move_reservations. If it fails: C.
# - Get the munge key
#     On the controller. If it fails: C or D.
# - Install the munge key
#     On any host: install_key, enable, restart. If it fails: C or D.
# - Get the other keys, and a munge credential
#     On the controller. If it fails: C or D.
# - Write the files
#     On any host: await_conversion, retire, decode_credential, pin_release, write_files, install_key, open_ports,
#     prepare_database, enable. If it fails: C or D.
# - Stop slurmctld and write its files
#     On the controller, backup controllers: stop, write_files, install_key. If it fails: C.
# - Check that the external database holds the cluster
#     On the database host: check_external_database. If it fails: E.
# - Restart the daemons that go before slurmctld
#     On the controller, the database host, compute nodes: await_conversion, restart, confirm_slurmdbd. If it fails: C
#     or D or E.
# - Declare accounts, users and QOS
#     On the controller: declare_accounts. If it fails: C or D.
# - Go on with the database's job numbers
#     On the controller: mend_queue. If it fails: C or E.
# - Restart slurmctld
#     On the controller, backup controllers: restart. If it fails: C or D or E.
# - Reconfigure the running daemons
#     On the controller: reconfigure. If it fails: C.
# - Restore the partitions' states
#     On the controller: restore_partitions. If it fails: C.
# - Restart the daemons that go after slurmctld
#     On backup controllers, login and REST hosts, compute nodes: write_files, restart. If it fails: C or D.
# - Set up the new cluster's other hosts
#     On compute nodes: install_key, enable, restart, decode_credential, pin_release, write_files. If it fails: D.
# - Verify the change
#     On the controller: reconfigure, await_controller, declare_awaited_limits, verify, record_accounts, finish. If it
#     fails: C or D or E.
# - Close the records of lost jobs
#     On the controller: close_runaway_jobs. If it fails: F.
# - Retire the hosts in slurm_retired
#     On compute nodes: retire, pin_release, depart. If it fails: G.
# - Record the change
#     On the controller: declare_reservations, record_accounts, finish, confirm_reservations. If it fails: G or H.
#
# A failure on a server fails its stage. Other hosts may fail as far as the operation tolerates.
#
# A. The summary says: Nothing was changed.
# - Resume drained nodes and release the lock
#     On the controller: unlock.
#
# B. The summary says: No file or daemon was changed. New users and packages stay.
# - Resume drained nodes and release the lock
#     On the controller: unlock.
#
# C. The summary says: The change failed and was undone: the cluster runs on its previous files.
# - Check that the rollback loses no job
#     On the controller: guard_rollback, keep_partitions.
# - Restore the database hosts
#     On the database host: await_conversion, restore_files, prepare_database, restart, start, confirm_slurmdbd.
# - Restore the controllers
#     On the controller, backup controllers: stop, restore_files, restart, start.
# - Restore the other hosts
#     On the database host, login and REST hosts, compute nodes: stop, put_files, restore_files, restart, start.
# - Verify the rollback
#     On the controller: verify_rollback, restore_reservations, restore_accounts, finish_rollback, unlock.
#
# D. The summary says: The run failed, and there are no previous files to go back to. Slurm may not be running.
# - Resume drained nodes and release the lock
#     On the controller: unlock.
#
# E. The summary says: The run failed. It had changed none of Slurm's files, so nothing was undone.
# - Start slurmctld again
#     On the controller, backup controllers: start.
# - Resume drained nodes and release the lock
#     On the controller: unlock.
#
# F. The summary says: The change is in place, but the database may list lost jobs as open.
# - Resume drained nodes and release the lock
#     On the controller: unlock.
#
# G. The summary says: The change is in place, but could not be recorded on the controller.
# - Resume drained nodes and release the lock
#     On the controller: unlock.
#
# H. The summary says: The change is in place, apart from what has failed above.
# - Resume drained nodes and release the lock
#     On the controller: unlock.

- name: Converge the clusters
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: converge
