---
- name: Prove that the controller answers, the nodes register and a job runs
  batchyard.cluster._slurm_change:
    step: prove
    orders: "{{ _slurm_host.orders }}"
  delegate_to: "{{ _slurm_host.keeper }}"
  when: _slurm_host.leads

- name: Check that slurmd has survived the reconfigure
  batchyard.cluster._slurm_daemons:
    check: "{{ _slurm_host.check }}"
  when: _slurm_host.check | length > 0

- name: Record the proven files, and unlock the cluster
  batchyard.cluster._slurm_change:
    step: finish
    orders: "{{ _slurm_host.orders }}"
  delegate_to: "{{ _slurm_host.keeper }}"
  when: _slurm_host.leads
