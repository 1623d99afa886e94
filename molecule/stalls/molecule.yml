---
# slurmctld and slurmdbd are slow, hang, crash, or are stopped for a downtime.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
