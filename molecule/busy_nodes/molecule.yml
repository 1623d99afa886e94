---
# Twenty nodes that are never idle are patched, while other runs go on.
ansible:
  env:
    LAB: stocked ${LAB_SUITE:-trixie} ctl n1 n2 n3 n4 n5 n6 n7 n8 n9 n10 n11 n12 n13 n14 n15 n16 n17 n18 n19 n20
scenario:
  test_sequence: [destroy, create, verify, destroy]
