---
- topology: fabric
  cluster_default: true
  tree:
    switches:
      - switch: core
        children: leaf[1-2]
      - switch: leaf1
        nodes: n[1-4]
      - switch: leaf2
        nodes: n[5-8]
- topology: racks
  cluster_default: false
  block:
    block_sizes:
      - 4
      - 8
    blocks:
      - block: b1
        nodes: n[1-4]
      - block: b2
        nodes: n[5-8]
- topology: loops
  ring:
    rings:
      - ring: r1
        nodes: n[1-8]
- topology: anywhere
  flat: true
