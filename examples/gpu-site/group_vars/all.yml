---
slurm_config:
  ClusterName: atlas
  SchedulerParameters: [bf_continue]
  AccountingStorageEnforce: [limits, qos]
slurm_partitions:
  batch: {groups: [cpu], Default: true, MaxTime: "2-00:00:00"}
slurm_node_config:
  Features: [ib]
slurm_topology:
  core: {Switches: [cpu, gpu]}
  cpu: {groups: [cpu]}
  gpu: {groups: [gpu]}

slurm_qos:
  short: {MaxWall: "04:00:00", Priority: 100, MaxTRESPerUser: {gres/gpu: 4}}
slurm_accounts:
  science: {Fairshare: 100}
  physics: {Parent: science, Fairshare: 60, QOS: [normal, short]}
slurm_users:
  ada: {accounts: {physics: {MaxJobs: 200}}}
