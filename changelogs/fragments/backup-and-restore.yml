breaking_changes:
  - backup - An archive is named after ClusterName, and no longer after ``slurm_cluster``. Change any script that looks
    for the old name. To find the newest archive, use ``ls -t``.
  - restore - A key that no host has any more is made anew, because the backup's may have been rotated away. After
    a restore that warns of ``key-renewed``, hand out new tokens for the REST API.
  - restore - A job that may have run since the backup is held and named, and the finding ``jobs-repeated`` is gone.
    Release such jobs with ``scontrol release``.
  - slurm - ``site`` refuses to start slurmctld after a restore that stopped halfway. Run the restore again.
  - slurm - ``site`` no longer starts slurmdbd on an external database that lacks the cluster. Restore the database, or
    set ``slurm_allow_empty_database``.
minor_changes:
  - backup - ``slurm_backup_keep`` says how many of a cluster's archives stay in ``slurm_backup_dest``.
security_fixes:
  - backup - git ignores the archives, which hold the cluster's keys. If one was committed earlier, run ``rotate_keys``.
  - restore - A rotated key does not come back, nor does a user or privilege that the inventory has dropped since.
bugfixes:
  - restore - A job that the database knows to have ended does not run again, and keeps its record.
  - restore - Job numbers are not given out again, and runaway jobs are closed. The same holds for ``site`` on a
    controller that has lost its state while the database lives.
  - restore - After the database alone is restored, slurmctld restarts, and new jobs are booked to their own users.
  - restore - A running job that an upgrade's backup has as pending is not killed without ``slurm_allow_job_loss``.
  - restore - A backup that was made while ``scontrol --version`` failed can be restored.
  - backup, restore and upgrade - They work where root has a password in ``~/.my.cnf``, with another database login than
    the backup's, on MySQL with GTIDs, and with StateSaveLocation on NFS with root_squash.
