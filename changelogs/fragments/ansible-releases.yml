---
minor_changes:
  - The collection runs on ansible-core 2.16 and every later release.
bugfixes:
  - A boolean that is set in an inventory file or in a play is reported with its file and line.
  - A vaulted variable whose password is missing is an error at its line.
