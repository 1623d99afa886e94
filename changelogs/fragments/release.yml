---
release_summary: >-
  This release manages a cluster's people as well as its machines, is safe with no option set, and holds for a thousand
  busy nodes. To upgrade, first run ``render``, which names each line of the inventory that must change. Then run
  ``site --check`` and read the plan, above all what it removes from the accounts. Then run ``site``. The porting guide
  has the step for each change of behaviour. All that 0.1.0 has stored on the hosts and in backups is opened as it is.
major_changes:
  - >-
    slurm - Accounts take their users from Unix groups, a leaver loses access at once, and reservations are declared.
    The playbook ``accounts`` applies these alone, also from a timer.
  - >-
    slurm - The plan and ``explain`` say who may run what. A plan that takes much away needs its id.
  - >-
    slurm - On a configless cluster, a change reaches and is verified on every node through the servers alone.
  - >-
    yarn - Queues are moved with their running applications, and the mutable stores are managed.
  - >-
    The lookup ``layered`` gives any role the collection's layers.
