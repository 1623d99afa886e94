---
# GRES, topology, scripts, and cloud, configless and dynamic nodes.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1 n2
scenario:
  test_sequence: [destroy, create, verify, destroy]
