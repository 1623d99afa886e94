minor_changes:
  - slurm - With ``slurm_detect_gpus``, a node's NVIDIA and AMD GPUs are found, remembered and written to gres.conf.
  - slurm - A host without Slurm is planned for the release that its package manager offers.
  - slurm - An upgrade first checks that the backup can be made, and rehearses with the new release's slurmctld.
  - slurm - auth/slurm works with a slurm.jwks, which new hosts get and ``rotate_keys`` replaces.
bugfixes:
  - slurm - A run waits for as long as slurmdbd converts its database, and never stops it meanwhile.
  - slurm - State that a slurmctld saved as root is given to SlurmUser before the next start, so that the queue is kept.
  - slurm - The RedHat family installs through the dnf command, which works on EL8 under Python 3.9.
  - slurm - Accounting and its backup work where the programs are named mysql and mysqldump.
  - slurm - A package's sample slurm.conf no longer counts as another cluster's, and its sample password is never kept.
  - slurm - slurmrestd no longer also listens where the packaged unit's SLURMRESTD_LISTEN says. It is restarted once for this.
  - slurm - The JWT plugin's package is not asked for on Ubuntu 22.04, which has none.
  - slurm - A newly measured node does not promise the efficiency cores that slurmd leaves out.
  - slurm - firewalld gets the whole range of SlurmctldPort, and a port that an open range covers counts as open.
