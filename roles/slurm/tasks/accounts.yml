---
# `make generate` writes this list of the stages. They are built in
# plugins/plugin_utils/_slurm/operations/accounts.py.
#
# The run reads every host, and reads some again where the plan needs more. It then prints the plan.
# A stage or a step that has nothing to do is left out.
#
# - Declare accounts, users and QOS
#     On the controller: lock, clear_jobs, try_submissions, count_work, declare_accounts, verify_accounts,
#     finish_accounts. If it fails: A.
# - Declare the reservations
#     On the controller: declare_reservations, finish_accounts, confirm_reservations. If it fails: B.
#
# A failure on a server fails its stage. Other hosts may fail as far as the operation tolerates.
#
# A. The summary says: The change failed. Accounts, users and QOS are as they were, but a right that it took stays away.
# - Restore the accounts and release the lock
#     On the controller: restore_accounts, unlock.
#
# B. The summary says: The change is in place, apart from what has failed above.
# - Resume drained nodes and release the lock
#     On the controller: unlock.

- name: Apply the Slurm clusters' accounts, users, QOS and reservations
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: accounts
