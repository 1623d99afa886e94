---
# For a repository with its inventory in inventory/. Copy this file to .pre-commit-config.yaml.
repos:
  - repo: local
    hooks:
      - id: cluster
        name: Check the cluster's inventory
        language: system
        entry: >-
          env ANSIBLE_STDOUT_CALLBACK=batchyard.cluster.findings
          ansible-playbook -i inventory batchyard.cluster.render
        files: ^inventory/
        pass_filenames: false
