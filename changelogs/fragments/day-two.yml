---
minor_changes:
  - slurm - The playbooks ``backup`` and ``restore`` save a running cluster and bring it back on bare hosts, or move its
    controller or database.
  - slurm - The playbook ``maintain`` and the module ``slurm_node`` patch and reboot nodes in drained batches, and the
    group ``slurm_retired`` takes a host out of its cluster.
  - slurm - The playbook ``diff`` shows a change offline, ``slurm_plan_id`` applies only a reviewed plan, and
    ``history`` lists past changes. ``render`` also writes ``batchyard.json``.
  - slurm - The plan names the limits and privileges that the inventory no longer declares, and
    ``slurm_prune_accounts=declared`` removes just those. The first run records the declared accounts.
  - slurm - The playbook ``image`` prepares a chroot or container.
  - slurm - doctor compares the live partitions, nodes and accounts with the inventory, and ``doctor_dest`` feeds
    monitoring.
bugfixes:
  - slurm - site.yml no longer makes an empty database for a controller whose state belongs with another.
    ``slurm_allow_empty_database`` consents to that.
  - slurm - A controller whose state was restored or moved by hand is no longer refused with ``users-unassociated`` or
    ``host-foreign``.
  - slurm - ``slurm_prune_accounts=true`` takes back an AdminLevel that is not declared.
  - slurm - doctor fails where no partition takes jobs, and no longer fails for a node that power saving has switched
    off.
