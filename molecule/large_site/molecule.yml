---
# A thousand real slurmd under running jobs take changes from Slurm alone. The tests make the lab themselves.
scenario:
  test_sequence: [destroy, verify, destroy]
