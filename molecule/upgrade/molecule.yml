---
# An upgrade to a newer build of the same Slurm, and the refusal of Debian 13's.
ansible:
  env:
    LAB: stocked bookworm ctl n1 n2
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
