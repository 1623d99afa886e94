minor_changes:
  - slurm - Slurm's packages are pinned to their release under apt and dnf, so that only ``upgrade`` moves a host to another.
    Patch releases still arrive. The first run on an existing cluster adds the pin, and restarts nothing.
  - slurm - Where several releases are on offer, ``slurm_version`` chooses for a first install, and a new host or an image gets
    the controller's release.
breaking_changes:
  - upgrade - Where the release in ``slurm_version`` is still on offer beside a newer one, ``upgrade`` stays on it, installs its
    patch releases and warns. To move on, change ``slurm_version`` before the upgrade instead of after it.
  - slurm - apt no longer removes Slurm's packages to make way for a library. To remove one yourself, add
    ``--allow-remove-essential``, or first put its host into ``slurm_retired``.
