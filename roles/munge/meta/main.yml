---
galaxy_info:
  author: The batchyard maintainers
  description: Installs munge and gives every host of a cluster one key
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: Debian
      versions: [bookworm, trixie]
dependencies: []
