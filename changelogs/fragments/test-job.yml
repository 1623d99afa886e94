---
minor_changes:
  - slurm - The test job launches a step with srun, over two nodes where it can. The summary says where it ran, and where it did not.
  - slurm - A new or changed HealthCheckProgram is run once, and the change is rolled back if it drains a working node.
  - slurm - With ``--limit slurm_controller`` on a configless cluster, every node is verified.
  - slurm - ``upgrade`` refuses a required SPANK plugin that the new release cannot load, before it stops anything.
breaking_changes:
  - slurm - A lower ResvOverRun that would end a running job is refused, and so is turning on OverMemoryKill while jobs run.
    Wait for the jobs, or set ``slurm_allow_job_loss``.
  - slurm - The test job runs as the user ``nobody``, and no longer as root. If your prolog or job filter needs a real user, name one in
    ``slurm_proof_user``, or in ``proof_user`` of ``slurm_node``.
  - slurm - A change to scripts, plugins or confinement needs a test job on each kind of node. On a full cluster it waits for a free CPU,
    and is refused if none comes. Set ``slurm_drain_timeout`` to wait longer, or ``slurm_allow_untested`` to go ahead.
  - slurm - A change that lets a pending job preempt a running one is refused. Hold the pending job, wait, or set ``slurm_allow_job_loss``.
security_fixes:
  - slurm - A test job or trial submission of an ordinary user no longer inherits the play's environment.
