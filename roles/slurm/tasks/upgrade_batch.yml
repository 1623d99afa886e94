---
- name: Drain the batch's nodes and wait for their jobs
  batchyard.cluster._slurm_change:
    step: drain
    batch: "{{ _slurm_batch }}"
    orders: "{{ _slurm_host.orders }}"
  when: _slurm_host.leads
  register: _slurm_drained

- name: Upgrade the batch's idle hosts
  when:
    - _slurm_host.batch == _slurm_batch
    - _slurm_host.node not in hostvars[_slurm_host.lead]._slurm_drained.busy
  block:
    - name: Upgrade the packages
      ansible.builtin.include_tasks: newest_packages.yml

    - name: Restart the daemons on the new Slurm
      batchyard.cluster._slurm_daemons:
        restart: "{{ _slurm_host.other_daemons }}"
      when: _slurm_host.other_daemons | length > 0
