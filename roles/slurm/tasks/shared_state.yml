---
- name: Leave a token in the primary's state directory
  batchyard.cluster._slurm_shared_state:
    directory: "{{ _slurm_host.shared_state.directory }}"
    change: "{{ _slurm_host.orders }}"
    is_first: true
  when: _slurm_host.shared_state.is_first

- name: Find that token on each backup controller
  batchyard.cluster._slurm_shared_state:
    directory: "{{ _slurm_host.shared_state.directory }}"
    change: "{{ _slurm_host.orders }}"
    is_first: false
  when: not _slurm_host.shared_state.is_first
