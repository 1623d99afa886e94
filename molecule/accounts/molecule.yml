---
# Limits on new resources, and users who come, move and leave while they have jobs.
ansible:
  env:
    LAB: bare ${LAB_SUITE:-trixie} ctl n1
scenario:
  test_sequence: [destroy, create, verify, destroy]
