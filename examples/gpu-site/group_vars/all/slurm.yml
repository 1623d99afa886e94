---
slurm_config:
  ClusterName: atlas
  SchedulerParameters: [bf_continue]
  AccountingStorageEnforce: [limits, qos]
  # Refuses a job that asks for more than its partition allows. It would otherwise wait for ever.
  EnforcePartLimits: ALL
  # Without these, jobs start in the order in which they came, whatever the shares and a QOS's Priority say.
  PriorityType: priority/multifactor
  PriorityWeightFairshare: 100000
  PriorityWeightQOS: 10000
  PriorityWeightAge: 10000
slurm_partitions:
  # Without it a job gets MaxTime, and would wait for days before a class or a downtime.
  DEFAULT: {DefaultTime: "01:00:00"}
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
  physics: {Parent: science, Fairshare: 80, QOS: [normal, short]}
  chemistry: {Parent: science, Fairshare: 20}
# Only these users can submit jobs. Create their Unix accounts on every host yourself.
slurm_users:
  ada: {accounts: {physics: {MaxJobs: 200}}}
  ben: {accounts: {chemistry: {}}}
