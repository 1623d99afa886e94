---
# Changes of accounts, QOS and partitions after which users' jobs would never start, or strangers' would.
ansible:
  env:
    LAB: bare ${LAB_SUITE:-trixie} ctl n1
scenario:
  test_sequence: [destroy, create, verify, destroy]
