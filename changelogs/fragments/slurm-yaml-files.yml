minor_changes:
  - slurm - ``slurm_topology`` takes ``BlockSizes``, rings and several named topologies, and writes topology.yaml for those from Slurm 25.05.
  - slurm - topology.yaml, resources.yaml and namespace.yaml in ``slurm_files`` are checked, and a change of one restarts the daemons that read it.
  - slurm_validate - It checks topology.yaml, resources.yaml and namespace.yaml, where the host's Python has PyYAML.
  - adopt - It keeps the ``BlockSizes`` and rings of a topology.conf.
bugfixes:
  - slurm - From Slurm 25.05, ``slurm_topology`` beside a topology.yaml is an error, because Slurm ignored it. Keep one of the two.
  - slurm_validate - It refuses a ``Topology`` that names no topology, as slurmctld does.
  - slurm_validate - From Slurm 25.11 it refuses a partition with ``QOS``, ``AllowQos`` or ``DenyQos`` and no accounting.
