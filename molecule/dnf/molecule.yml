---
# The RedHat family's code under real dnf and rpm, with test packages: see lab/redhat.py.
ansible:
  env:
    LAB: redhat trixie ctl n1
scenario:
  test_sequence: [destroy, create, verify, destroy]
