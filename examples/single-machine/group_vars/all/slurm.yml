---
slurm_config:
  ClusterName: workstation
# A machine's own hostname need not resolve.
slurm_node_config:
  NodeAddr: 127.0.0.1
