---
slurm_config:
  ClusterName: demo
slurm_partitions:
  batch: {groups: [slurm_compute], Default: true, MaxTime: "1-00:00:00"}
