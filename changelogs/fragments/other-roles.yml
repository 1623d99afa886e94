---
minor_changes:
  - slurm - Settings can use the facts for a host's name, CPUs and memory without ``gather_facts``.
  - slurm - A cluster-wide value that differs between hosts, and a value with a space around it, get a warning.
  - slurm - An inventory for galaxyproject.slurm is told which defaults differ, which definitions are now merged, and when
    its controllers look like separate clusters.
  - slurm - An inventory with ``openhpc_*`` variables is pointed to ``adopt``.
  - slurm - A new cluster without nodes is a warning, and no longer an error.
bugfixes:
  - slurm - A node that a list in ``slurm_nodes`` declares as ``localhost``, or under a host's full name, address or real hostname,
    is that host, and no longer a second node beside it.
  - slurm - As under galaxyproject.slurm, an execution host that a list in ``slurm_nodes`` does not declare is no node. Put
    it in ``slurm_compute`` to keep it as one.
  - slurm - A new SlurmUser gets the ``gid`` in ``slurm_user``.
  - slurm - A site's own variables are less often taken for misspellings, and a munge key under an unknown name is reported.
security_fixes:
  - slurm - A key that is given in place of a path, in ``munge_key_file``, ``slurm_munge_key`` or the ``src`` of
    ``slurm_files``, is no longer printed.
  - slurm - Where Jinja fails on the braces in a password, the message no longer quotes part of that password.
