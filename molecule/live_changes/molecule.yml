---
# Changes to a cluster on which a long job runs throughout.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1 n2
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
