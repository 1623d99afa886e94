---
minor_changes:
  - >-
    render - the report's filters find a node by its name, with the answer that ``explain`` gives. The page fits a phone and
    a sheet of paper, marks closed partitions and queues, and gives time limits with units.
  - diff - the report and the Markdown start with the risks to jobs and access.
  - explain - it also knows the variables that each host may set, such as ``slurm_pam_adopt``, and YARN's plain variables.
bugfixes:
  - render - the report counted GPUs that are still to be detected as none, and ignored ``acl_application_max_priority``.
  - diff - a YARN cluster that was removed whole, or that lost all its queues, was not mentioned.
