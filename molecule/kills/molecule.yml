---
# Runs that are killed part of the way, while a job runs.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1 n2
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
