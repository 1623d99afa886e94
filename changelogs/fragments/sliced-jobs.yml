bugfixes:
  - slurm, yarn, munge - A slice of a sliced AWX job is refused, because its inventory has only some of the hosts. A workflow
    that has the name of one of its job templates looks the same to a playbook, and must be renamed.
