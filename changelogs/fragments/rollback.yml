---
minor_changes:
  - slurm - ``slurm_tolerated_failures`` lets a change stand although some nodes fail. They are drained, and catch up in
    a later run. The default is 1% of the nodes, rounded down.
  - slurm - The plan names every file and sacctmgr command and says why a daemon restarts, and a run ends with a summary.
    Both are plain lines without any setting in ansible.cfg, and an error is printed once.
  - slurm - A change of settings costs a compute node two module calls, and a configless node one.
  - site - The plays have the tags ``slurm`` and ``yarn``.
  - slurm - Each cluster of a play is rolled back alone.
  - munge - The role prints its plan and a summary. If a host fails, the others are still set up, and the role then fails
    for all.
bugfixes:
  - slurm - A rollback restores the controllers first, goes on past hosts that fail, and names those that are left.
  - slurm - A node that was already broken does not fail a change.
  - slurm - A first install that fails twice keeps its slurm.conf.
  - slurm - A key of ``slurm_files`` can change from a file to a folder and back.
  - slurm - A directory or log that is the site's own keeps its owner and mode, and so do PAM's files.
  - slurm - The entry points ``doctor``, ``rotate_keys`` and ``upgrade`` work from your own playbook.
  - slurm - Messages say so when a host failed an earlier task, is not in the play, or has a damaged record.
  - slurm - ``upgrade`` refuses a jump that is too far also between releases that it does not know, and starts slurmdbd
    and slurmctld again after any failure.
  - render - Unsafe paths and user names, and a ``slurm_packages`` of the wrong shape, are refused as site.yml refuses them.
