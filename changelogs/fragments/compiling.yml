---
minor_changes:
  - >-
    Runs are faster. The control machine keeps its compiled code and packed modules in ``~/.ansible/batchyard-bytecode``, and
    each host its compiled code in ``/run/batchyard-bytecode``. Either folder may be deleted at any time.
  - >-
    slurm - A run shows fewer tasks, and a host that fails shows its cause at once, with no ``...ignoring``.
