minor_changes:
  - slurm - ``--diff`` shows the lines of ``slurm_files`` and of edits by hand, unless they are private or come from a vault.
  - slurm - A file that was edited by hand is copied to ``/var/lib/batchyard/replaced`` before a run replaces or removes it.
  - slurm - The plan gives the earlier values of limits, and the settings that change in slurmdbd.conf.
bugfixes:
  - slurm - A file in ``slurm_files`` that no daemon reads restarts none.
  - slurm - A new GRES, and any change to one that is only a count, is no longer refused on busy nodes.
  - slurm - A failure quotes only those lines of a daemon's log that bear on it.
  - slurm_node - A task that fails after it has drained or resumed a node reports the change.
  - slurm - Each host that a run writes to counts as changed, also with ``--check``.
  - slurm - The summary counts the warnings that were printed before, and no longer repeats them.
  - slurm - A rehearsal or any other step ends when ansible-playbook is killed, although Ansible's workers outlive it.
  - slurm - A rollback also resumes a node whose slurmd the run had started, if the run's test job has drained it.
