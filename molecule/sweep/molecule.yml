---
# Single changes drawn from the whole option table. SWEEP_SEED, SWEEP_COUNT and SWEEP_FIRST choose them.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1 n2
scenario:
  test_sequence: [destroy, create, verify, destroy]
