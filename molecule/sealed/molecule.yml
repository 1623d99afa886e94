---
# Rehearsals on a cluster that has every kind of program and server, and the limits of accounts.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1 n2
scenario:
  test_sequence: [destroy, create, verify, destroy]
