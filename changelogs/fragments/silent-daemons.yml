---
breaking_changes:
  - slurm - A run is refused with ``controller-silent`` or ``database-silent`` while slurmctld or slurmdbd runs and does not
    answer. To repair a daemon that hangs, stop it with ``systemctl stop`` and run ``site``.
  - slurm - A change is refused if its rehearsal runs out of time or memory while there are jobs or reservations. Run again,
    or set ``slurm_rehearse`` to false.
  - slurm - A lower MaxJobCount or OverTimeLimit, or a limit that ends running jobs, is refused while the daemon that could
    show the jobs at risk is stopped. Start it with a run that leaves the change out, or set ``slurm_allow_job_loss``.
bugfixes:
  - slurm - A slow answer from slurmctld or slurmdbd no longer turns off a rule, the trial submissions, the test job, the job
    count or the keeping of closed partitions. The question is asked again for a minute.
  - slurm - Partitions that were closed with scontrol stay closed when a run starts a slurmctld that was stopped or has crashed,
    and when ``maintain`` reboots the controller.
  - slurm - An array task that is requeued during a change no longer counts as lost.
  - slurm - The test job runs on Slurm 21.08.
  - slurm - A node that slurmctld has made FUTURE is brought back. The rule on removed nodes, and ``slurm_node``, see FUTURE
    nodes and the cloud nodes that Slurm 22.05 hides.
  - slurm - ``slurm_allow_job_loss`` cancels scrontab jobs under ``explicit_scancel``, and reports only the jobs that were cancelled.
  - slurm - Hosts find a setting anywhere on its line, and follow continued lines and escapes. A stopped cluster could be
    planned as a new one.
  - slurm - The plan names changes to DownNodes, NodeSet, FrontendName and PowerAction.
