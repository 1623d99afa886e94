---
slurm_config:
  ClusterName: atlas
  SchedulerParameters: [bf_continue]
  ReturnToService: 2
slurm_partitions:
  batch: {groups: [cpu, bigmem], Default: true, MaxTime: "2-00:00:00"}
  debug: {Nodes: "c[001-030],g[1-2]", MaxTime: "00:30:00"}
  gpu: {groups: [gpu], MaxTime: "2-00:00:00"}
slurm_node_config:
  CPUs: 64
  RealMemory: 262144
  Features: [ib]
