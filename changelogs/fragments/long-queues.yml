---
bugfixes:
  - slurm - with preemption on, the time to plan a change grew with the square of the queue's length, and now grows with its length.
