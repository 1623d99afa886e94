---
# topology.yaml, resources.yaml and namespace.yaml are loaded and rolled back. They need Slurm 25.11 or newer.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-forky} ctl n1 n2
scenario:
  test_sequence: [destroy, create, verify, destroy]
