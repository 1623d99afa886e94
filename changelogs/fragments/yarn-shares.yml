---
minor_changes:
  - >-
    yarn - The plan and ``diff`` give each queue's guarantee before and after, wherever it changes, and say when
    absolute resources add up to more than the cluster has.
  - >-
    yarn_validate - New warnings for a mapping that never applies or leads to a stopped queue, a limit or a priority
    that another setting overrules, an absolute ``leaf-queue-template`` that a recovery leaves at 0, and a refresh that
    keeps an old share.
  - >-
    yarn_validate - ``capacity-sum`` points at the queue that was added or changed, and gives figures that add up.
bugfixes:
  - >-
    yarn - A change from weights to percentages, to a weight of 0, or that takes a label from a queue now ends with the
    shares that a restart would give. A run compares the absolute capacities, and repairs those that an earlier run
    left wrong.
  - >-
    yarn - A run no longer takes the default reservation of a reservable queue for a queue that should be gone.
  - >-
    yarn_validate - A preemption order policy or threshold on which the ResourceManager does not start is an error, and
    so is a refresh that relies on a new ``allow-zero-capacity-sum``.
breaking_changes:
  - >-
    yarn - A change that no refresh makes whole, such as another resource calculator or leaving legacy queue mode, is
    refused as ``refresh-unlike-restart``. Stop the ResourceManagers, run the playbook, and start them.
