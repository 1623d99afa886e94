---
# Bare Debian 13 hosts and an inventory without variables become a cluster that runs jobs.
ansible:
  env:
    LAB: bare ${LAB_SUITE:-trixie} ctl n1 n2 login
verifier:
  directory: ../shared/first_cluster
