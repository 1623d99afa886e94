---
# A cluster under auth/slurm, which Debian 12's Slurm lacks.
ansible:
  env:
    LAB: stocked trixie ctl n1 login
scenario:
  test_sequence: [destroy, create, verify, destroy]
