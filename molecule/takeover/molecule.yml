---
# Clusters that an earlier commit built, or left half changed, are taken over while a job runs.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1 n2
scenario:
  test_sequence: [destroy, create, verify, destroy]
