---
# Single changes to a full cluster with accounts. SWEEP_SEED, SWEEP_COUNT and SWEEP_FIRST choose them.
ansible:
  env:
    # Without this capability, task/affinity cannot bind the job of any user but root.
    LAB: bare ${LAB_SUITE:-trixie} ctl n1 n2 --cap-add=SYS_NICE
scenario:
  test_sequence: [destroy, create, verify, destroy]
