minor_changes:
  - >-
    explain - With ``slurm_submitter`` it shows where a user may run Slurm jobs, under which limits, and where each was set.
    With ``slurm_submitter_job`` it says whether that job is accepted and can start, or what stops it.
  - render - The report has a table of who may run what on Slurm.
bugfixes:
  - explain - A list of groups that has a space, given as ``-e "yarn_submitter_groups=a, b"``, no longer ends at that space.
  - examples - In ``gpu-site`` the fair shares and the priority of a QOS now order jobs. They had no weight.
