---
# Accounting and REST, from bare hosts and group membership alone.
ansible:
  env:
    LAB: bare ${LAB_SUITE:-trixie} ctl db n1
scenario:
  test_sequence: [destroy, create, verify, destroy]
