---
galaxy_info:
  author: The batchyard maintainers
  description: Manage the CapacityScheduler queues of existing Hadoop ResourceManagers
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
