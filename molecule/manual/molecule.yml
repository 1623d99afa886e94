---
# The tutorial and the how-to pages, with their own commands and inventory, from bare hosts.
ansible:
  env:
    LAB: bare ${LAB_SUITE:-trixie} ctl login c1 c2
scenario:
  test_sequence: [destroy, create, verify, destroy]
