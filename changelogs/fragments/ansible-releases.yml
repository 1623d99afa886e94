---
minor_changes:
  - The collection runs on ansible-core 2.16 and every later release.
  - The munge and slurm roles use Python 3.9 on a host where Ansible has chosen RHEL 8's Python 3.6.
bugfixes:
  - A boolean that is set in an inventory file or in a play is reported with its file and line.
  - A vaulted variable whose password is missing is an error at its line.
