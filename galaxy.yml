---
namespace: batchyard
name: cluster
version: 0.2.0
readme: README.md
authors:
  - The batchyard maintainers
description: Turns a layered inventory into working Slurm and YARN scheduler configuration
license:
  - GPL-3.0-or-later
tags:
  - infrastructure
  - linux
  - hpc
  - slurm
  - munge
  - yarn
# Galaxy demands the key; the project has no public home yet.
repository: https://example.org/batchyard/cluster
build_ignore:
  - .*
  - "*.tar.gz"
  - Makefile
  - ansible.cfg
  - build
  - changelogs
  - collections
  - lab
  - mk
  - molecule
  - pyproject.toml
  - requirements-dev.*
  - site.yml
  - tests
