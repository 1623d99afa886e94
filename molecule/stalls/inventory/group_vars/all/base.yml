---
slurm_config:
  DefMemPerCPU: 100
  MessageTimeout: 3
  OverTimeLimit: 600
  SchedulerParameters: batch_sched_delay=0
slurm_partitions:
  a: {Nodes: ALL, Default: true}
  b: {Nodes: ALL}
slurm_accounts:
  physics: {}
slurm_users:
  deploy: {accounts: {physics: {}}}
