#!/bin/sh
# Slurm calls this as resume.sh or suspend.sh, with a hostlist. Put your provider's commands in place of logger.
for node in $(scontrol show hostnames "$1"); do
    logger --tag slurm-power "$(basename "$0" .sh) $node"
done
