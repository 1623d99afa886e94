---
# Two clusters in one inventory, on hosts whose image came with one munge key for all.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} a0 a1 b0 b1
scenario:
  test_sequence: [destroy, create, verify, destroy]
