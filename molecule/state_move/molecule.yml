---
# A cluster whose saved state is on a tmpfs, and whose node has a plugstack.conf of its own.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
