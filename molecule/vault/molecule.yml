---
# Vaulted values reach the daemons, and nothing that a run prints, logs or leaves behind.
ansible:
  env:
    LAB: bare ${LAB_SUITE:-trixie} ctl n1
scenario:
  test_sequence: [destroy, create, verify, destroy]
