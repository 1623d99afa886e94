---
bugfixes:
  - diff - It now names the new users, keys, directories and logs of a change, and the preparing of MariaDB, as a live plan does.
minor_changes:
  - image - Its plan has the words of site's plan, so a directory or a log is created and not written.
  - slurm, munge - Each entry file of the role starts with a list of its stages, their hosts, and what follows a failure.
  - slurm, munge, yarn - Every message shortens a long list in the same words, as in "a, b and 3 more".
