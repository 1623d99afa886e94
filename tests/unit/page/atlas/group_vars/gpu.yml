---
slurm_partitions:
  gpu: {MaxTime: "12:00:00"}
slurm_node_config:
  Gres: gpu:a100:4
  Features+: [a100]
slurm_gres_config:
  - {Name: gpu, Type: a100, File: "/dev/nvidia[0-3]"}
