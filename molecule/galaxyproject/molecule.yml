---
# An inventory for galaxyproject.slurm takes names and hardware from facts that no play gathers.
ansible:
  env:
    LAB: bare ${LAB_SUITE:-trixie} ctl n1=worker1 spare
