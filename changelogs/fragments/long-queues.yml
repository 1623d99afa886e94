---
bugfixes:
  - slurm - with preemption on, the time to plan a change grew with the square of the queue's length, and now grows with its length.
  - slurm - a ``slurm_gres_config`` with a line for each of thousands of nodes took minutes to read.
  - render - with nested groups, the report could differ from one run to the next.
