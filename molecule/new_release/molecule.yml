---
# A real upgrade from Slurm 24.11 to 26.05, with a database on a host that is not ours.
ansible:
  env:
    LAB: stocked trixie ctl n1 n2 db
scenario:
  test_sequence: [destroy, create, verify, destroy]
