---
# Nodes that are patched, rebooted, retired and booted from an image, under jobs and with accounting enforced.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1 n2 n3 n4
scenario:
  test_sequence: [destroy, create, verify, destroy]
