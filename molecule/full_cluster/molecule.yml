---
# Changes that root's `true` would survive and users' jobs would not, on a cluster that has no free CPU.
ansible:
  env:
    # Without this capability, task/affinity cannot bind the job of any user but root.
    LAB: bare ${LAB_SUITE:-trixie} ctl n1 n2 n3 --cap-add=SYS_NICE
scenario:
  test_sequence: [destroy, create, verify, destroy]
