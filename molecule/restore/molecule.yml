---
# What a restore must not bring back: rotated keys, jobs that have ended, used job numbers and rights.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1
scenario:
  test_sequence: [destroy, create, verify, destroy]
