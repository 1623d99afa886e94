---
# A term's tickets on a busy cluster whose users come from a directory, each done by the playbook accounts.
ansible:
  env:
    LAB: bare ${LAB_SUITE:-trixie} ctl n1 n2
scenario:
  test_sequence: [destroy, create, verify, destroy]
