breaking_changes:
  - slurm - ``slurm_prune_accounts`` is now ``declared`` by default, so the first run removes the users, accounts, QOS, limits and
    privileges that the inventory once declared and no longer does. Run ``site --check`` first, and declare again what should stay.
    ``slurm_prune_accounts=false`` removes nothing.
  - slurm - A list in ``AccountingStorageTRES`` no longer replaces ``gres/gpu``, and each resource that a limit or a weight names is
    added to it. To leave one out, list it under ``AccountingStorageTRES-``.
  - slurm - A user's default account no longer follows the order of ``accounts``. To move it, set ``DefaultAccount``.
  - slurm - A name with capitals in ``slurm_users`` adds ``PreserveCaseUser`` to slurmdbd.conf, and slurmdbd restarts once. Where the
    Unix name is in lower case, write it so.
  - slurm - ``QOS+`` and ``QOS-`` without a lower layer now change the list that the association inherits. To replace that list,
    write ``QOS``.
  - slurm - ``slurm_prune_accounts=true`` now also clears a ``MaxTRESRunMins`` limit that was set by hand. Declare it first.
minor_changes:
  - slurm - An account takes its users from the Unix groups in ``unix_groups``, primary groups included.
  - slurm - ``suspended`` bars a user's new jobs, ``accounts`` may be a list, and ``Partition`` a map with limits for each.
  - slurm - Coordinators, WCKeys and every other setting of sacctmgr can be declared, and adopt carries them over, with relative QOS
    lists and names that have capitals.
  - slurm - A flag, PreemptMode, AdminLevel or TRES that Slurm would refuse is an error offline, and so is a setting that the release lacks.
  - slurm - A declared user without a Unix account gets the warning ``user-unknown``, and doctor names undeclared privileges.
bugfixes:
  - slurm - A site's own ``TaskPlugin`` keeps the ``task/cgroup`` that pam_slurm_adopt needs, and slurmdbd's ``AuthAltTypes`` and
    ``AuthAltParameters`` keep what REST needs.
  - slurm - One run installs a cluster with a limit on a GPU or a licence, or adds the resource and its limit to a live one.
  - slurm - A removed user or association that still has jobs is barred and loses its privileges. A later run removes it, and the
    rest of the change goes ahead.
  - slurm - Changing a user's only account, or renaming an account, removes only the old association.
  - slurm - A rollback gives no privilege back, keeps none that the failed change added, and loses no usage, coordinator role or WCKey.
  - slurm - Pruning never deletes a QOS or an account that a partition names, and a partition whose QOS does not exist is refused.
  - slurm - A QOS list that was made by hand with ``+`` or ``-`` is compared and restored as it is.
  - slurm - A user whose Unix name has capitals can submit jobs where associations are enforced.
  - slurm - ``AccountingStorageEnforce=2`` no longer gives the warning ``limits-unenforced``.
  - slurm - A removed user's scrontab entries are disabled, and a barred association loses each QOS that overrides the bar and that
    its jobs do not use. The warning ``bar-ineffective`` names whoever can still submit.
  - slurm - The settings of accounts, users and QOS no longer show in the controller's process list.
  - slurm - A restore that loads the accounting database names the privileges in it that the inventory does not declare.
  - slurm - A limit with a fraction, such as ``mem=1.5T``, is set, and a DefaultQOS can move together with the lists that have it.
  - slurm - A change of an account's limits or QOS reaches the users of its sub-accounts at once. From Slurm 23.11 to 24.11 they kept the
    old ones until the next reconfigure.
  - slurm - A user whose Unix account is created after the user was declared can submit jobs after the next run of ``site``, and no
    longer up to an hour later. ``accounts`` and ``doctor`` warn of such a user.
