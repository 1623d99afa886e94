---
galaxy_info:
  author: The batchyard maintainers
  description: Installs and converges Slurm clusters from a layered inventory
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: Debian
      versions: [bookworm, trixie]
dependencies: []
