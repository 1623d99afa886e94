minor_changes:
  - slurm - ``Licenses`` may be a map from names to counts, also in a reservation, so that a layer can change one count.
  - slurm_validate - Warns of ``PriorityUsageResetPeriod=NOW``, which clears all usage at every reconfigure, and of metrics that
    slurmctld would serve to nobody.
  - The manual has new how-to pages for courses and leavers, a group's own nodes, licences, allocation periods, downtimes, changes
    made by hand, nightly backups and Prometheus.
bugfixes:
  - slurm - After a new resource in ``AccountingStorageTRES``, slurmctld is loaded a second time. It could otherwise count usage
    that does not exist, and hold jobs at a limit that they had not reached.
