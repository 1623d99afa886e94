---
minor_changes:
  - slurm_validate - It warns of a ``MemSpecLimit`` that no cgroup enforces, and of undefined names in
    ``SuspendExcNodes`` and ``SuspendExcParts``.
bugfixes:
  - slurm_validate - ``TopologyPlugin=topology/default`` from Slurm 25.05, and ``MpiDefault=openmpi`` from 23.11, are
    accepted in any letter case.
