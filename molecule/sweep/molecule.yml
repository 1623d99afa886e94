---
# Single changes drawn from the whole option table. SWEEP_SEED and SWEEP_COUNT choose them.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1 n2
scenario:
  test_sequence: [destroy, create, verify, destroy]
