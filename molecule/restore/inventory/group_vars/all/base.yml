---
slurm_config:
  ClusterName: uni
  AccountingStorageEnforce: [limits, qos]
  DefMemPerCPU: 100
  Licenses: seat:2
  AccountingStorageTRES: [license/seat]
  MinJobAge: 10
  SchedulerParameters: batch_sched_delay=0
slurm_accounts:
  physics: {}
slurm_users:
  deploy: {accounts: {physics: {}}}
