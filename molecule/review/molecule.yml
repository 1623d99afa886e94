---
# diff, plan ids, the history, accounts that go back, and doctor, with accounting enforced.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1 n2
scenario:
  test_sequence: [destroy, create, verify, destroy]
