---
# Faults that doctor must name and site.yml must repair or refuse, while a job runs.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1 n2
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
