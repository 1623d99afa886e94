minor_changes:
  - slurm - ``slurm_reservations`` declares reservations, recurring ones too. Removing or shrinking one goes through the job guard,
    ``adopt`` carries them over, and ``doctor`` reports where they have drifted.
  - slurm - The playbook ``batchyard.cluster.accounts`` applies only accounts, users, QOS and reservations, through the controller
    alone. With nothing to do it makes one call, so it suits a timer.
