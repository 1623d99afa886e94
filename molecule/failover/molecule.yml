---
# A backup controller takes over.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl backup n1
scenario:
  test_sequence: [destroy, create, verify, destroy]
