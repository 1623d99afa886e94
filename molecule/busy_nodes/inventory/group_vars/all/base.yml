---
slurm_config:
  AccountingStorageEnforce: [limits, qos]
  DefMemPerCPU: 100
  SchedulerParameters: batch_sched_delay=0
slurm_accounts:
  physics: {}
slurm_users:
  deploy: {accounts: {physics: {}}}
