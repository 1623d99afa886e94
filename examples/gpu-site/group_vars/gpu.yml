---
# The same names as in all/slurm.yml, holding only what differs.
slurm_partitions:
  gpu: {groups: [gpu], MaxTime: "12:00:00"}
slurm_node_config:
  Features+: [a100]
# slurmd starts only once the driver has made these files.
slurm_gres_config:
  - {Name: gpu, Type: a100, File: "/dev/nvidia[0-3]"}
