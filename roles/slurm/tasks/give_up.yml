---
- name: Reopen what was closed, and unlock the cluster
  batchyard.cluster._slurm_change:
    step: give_up
    orders: "{{ _slurm_host.orders }}"
  delegate_to: "{{ _slurm_host.keeper }}"
  when: _slurm_host.leads

- name: Stop
  ansible.builtin.fail:
    msg: The run has failed. The cause is in the first error above.
  when: _slurm_host.leads
