---
# Two real ResourceManagers on loopback, one active and one standby. YARN_LAB_HADOOP chooses their version.
ansible:
  playbooks:
    create: create.yml
    destroy: destroy.yml
