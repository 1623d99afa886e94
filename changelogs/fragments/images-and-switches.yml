bugfixes:
  - image - Each service user gets a uid of its own. Without ``slurm_user_id``, it gets the one that it has on the controller,
    and an image in which it already has another is refused.
  - slurm - Every switch takes the same spellings as Ansible's own. With ``slurm_install_packages=off``, a host no longer
    refreshes its package lists, and ``slurm_remeasure`` takes ``yes`` and ``no``.
  - yarn - ``yarn.http.policy`` is read in any letter case, as Hadoop reads it.
