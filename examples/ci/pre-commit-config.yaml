---
# For a repository with this folder in ci/ and its inventory in inventory/.
repos:
  - repo: local
    hooks:
      - id: cluster
        name: Check the cluster's inventory
        language: system
        entry: ci/check inventory
        files: ^inventory/
        pass_filenames: false
