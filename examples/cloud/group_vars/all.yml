---
slurm_profile: cloud
slurm_config:
  ClusterName: burst
  SuspendTime: 600
  ResumeTimeout: 300
  SuspendExcNodes: "compute[0-1]"
slurm_nodes:
  "compute[0-255]": {CPUs: 2, RealMemory: 3500}
  "compute[2-255]": {State: CLOUD}
slurm_files:
  resume.sh: {src: power.sh, setting: ResumeProgram}
  suspend.sh: {src: power.sh, setting: SuspendProgram}
