---
# Backups, and controllers and database hosts that are lost or moved, under jobs and with accounting enforced.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl db n1 n2
scenario:
  test_sequence: [destroy, create, verify, destroy]
