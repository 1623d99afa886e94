---
# Hosts that break at each stage of a change, while a job runs.
ansible:
  env:
    # The suite and the hosts. The image is the stocked one.
    LAB: ${LAB_SUITE:-trixie} ctl n1 n2
  playbooks:
    create: ../shared/create_with_small_disks.yml
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
