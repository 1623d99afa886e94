---
- name: Put back the previous files and daemons
  when: _slurm_host.can_undo
  block:
    - name: Stop the daemons for the undo
      batchyard.cluster._slurm_daemons:
        stop: "{{ _slurm_host.undo.stop }}"
      when: _slurm_host.undo.stop | length > 0

    - name: Put back the previous files
      batchyard.cluster._files:
        change: "{{ _slurm_host.change }}"

    - name: Restart the other daemons on the previous files
      batchyard.cluster._slurm_daemons:
        restart: "{{ _slurm_host.undo.others }}"
        keep_going: true
      when: _slurm_host.undo.others | length > 0

    - name: Restart slurmctld on the previous files
      batchyard.cluster._slurm_daemons:
        restart: "{{ _slurm_host.undo.controller }}"
      when: _slurm_host.undo.controller | length > 0

    - name: Prove that the cluster is back
      batchyard.cluster._slurm_change:
        step: prove_undo
        orders: "{{ _slurm_orders }}"
      delegate_to: "{{ _slurm_host.keeper }}"
      when: _slurm_host.leads

- name: Report the failed change
  ansible.builtin.fail:
    msg: >-
      {{ 'The change failed and was undone: the cluster runs on its previous files.' if _slurm_host.can_undo
         else 'The daemons did not come up, and there are no previous files to go back to.' }}
  when: _slurm_host.leads
