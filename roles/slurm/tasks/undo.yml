---
- name: Put back the previous files and daemons
  when: _slurm_host.can_undo
  block:
    - name: Check that the undo loses no job
      batchyard.cluster._slurm_change:
        step: guard_undo
        orders: "{{ _slurm_host.orders }}"
      delegate_to: "{{ _slurm_host.keeper }}"
      when: _slurm_host.leads

    - name: Stop the daemons for the undo
      batchyard.cluster._slurm_daemons:
        stop: "{{ _slurm_host.undo.stop }}"
      when: _slurm_host.undo.stop | length > 0

    - name: Put back the previous files
      batchyard.cluster._files:
        change: "{{ _slurm_host.change }}"

    - name: Prepare MariaDB for the previous slurmdbd.conf
      batchyard.cluster._slurm_database:
        config: "{{ _slurm_host.undo.database.config }}"
        restart: "{{ _slurm_host.undo.database.restart }}"
      when: _slurm_host.undo.database | length > 0

    - name: Restart the daemons on the previous files
      ansible.builtin.include_tasks: undo_restart.yml
      loop: [before_controller, controller, after_controller]
      loop_control:
        loop_var: _slurm_stage

    - name: Prove that the cluster is back
      batchyard.cluster._slurm_change:
        step: prove_undo
        orders: "{{ _slurm_host.orders }}"
      delegate_to: "{{ _slurm_host.keeper }}"
      when: _slurm_host.leads

- name: Report the failed change
  ansible.builtin.fail:
    msg: >-
      {{ 'The change failed and was undone: the cluster runs on its previous files.' if _slurm_host.can_undo
         else 'The daemons did not come up, and there are no previous files to go back to.' }}
  when: _slurm_host.leads
