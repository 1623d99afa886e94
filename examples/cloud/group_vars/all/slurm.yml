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
  resume.sh: {content: "{{ power_script }}", setting: ResumeProgram}
  suspend.sh: {content: "{{ power_script }}", setting: SuspendProgram}

# Not a file in this folder, which Ansible would take for an inventory source.
power_script: |
  #!/bin/sh
  # Slurm calls this as resume.sh or suspend.sh, with a hostlist. Put your provider's commands in place of logger.
  for node in $(scontrol show hostnames "$1"); do
      logger --tag slurm-power "$(basename "$0" .sh) $node"
  done
