---
minor_changes:
  - yarn - Messages and task names are reworded. Finding codes are unchanged.
bugfixes:
  - yarn - The comparison with a running ResourceManager tells the ACL ``*,``, which names one user, from ``*``.
  - yarn_validate - A parent that has reached ``max-queues`` is told to raise it, also if its path contains ``weights``.
