---
# An image for AWX or ansible-navigator. From the collection's root:
#   ansible-galaxy collection build --output-path build
#   ansible-builder build --file examples/execution-environment.yml --tag batchyard-ee
version: 3
images:
  base_image:
    name: docker.io/library/rockylinux:9
additional_build_files:
  - src: ../build/batchyard-cluster-0.2.0.tar.gz
    dest: collections
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.16
  ansible_runner:
    package_pip: ansible-runner
  system:
    - openssh-clients
  galaxy:
    collections:
      - name: collections/batchyard-cluster-0.2.0.tar.gz
        type: file
