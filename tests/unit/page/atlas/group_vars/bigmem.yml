---
slurm_node_config:
  CPUs: 128
  RealMemory: 2097152
