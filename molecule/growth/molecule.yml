---
# A cluster grows: declared nodes come alive, and hosts join whose hostnames are not their names.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-bookworm} head=vm-7 compute0 compute1
scenario:
  test_sequence: [destroy, create, verify, destroy]
