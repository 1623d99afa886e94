---
# A running cluster that was set up by hand, with accounting, is adopted through its controller.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1 n2
scenario:
  test_sequence: [destroy, create, verify, destroy]
