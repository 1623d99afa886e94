---
- name: Lock the cluster
  batchyard.cluster._slurm_change:
    step: lock
    orders: "{{ _slurm_host.orders }}"
  delegate_to: "{{ _slurm_host.keeper }}"
  when: _slurm_host.leads
