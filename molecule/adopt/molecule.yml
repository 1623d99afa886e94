---
# A cluster that was set up by hand is adopted and converged while a job runs.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-bookworm} ctl n1 n2 big
scenario:
  test_sequence: [destroy, create, verify, destroy]
