---
- name: Back up while the daemons are stopped and jobs run on
  block:
    - name: Stop slurmctld and slurmdbd
      batchyard.cluster._slurm_daemons:
        stop: "{{ _slurm_host.stop }}"
      when: _slurm_host.stop | length > 0

    - name: Save the state and the database
      batchyard.cluster._slurm_backup:
        state: "{{ _slurm_host.backup.state }}"
        database: "{{ _slurm_host.backup.database }}"
      when: _slurm_host.backup.state != '' or _slurm_host.backup.database != ''

  rescue:
    - name: Start the daemons again
      batchyard.cluster._slurm_daemons:
        restart: "{{ _slurm_host.database_daemons + _slurm_host.other_daemons }}"
      when: _slurm_host.stop | length > 0

    - name: Report the failed backup
      ansible.builtin.fail:
        msg: Nothing was upgraded, because the backup failed.
      when: _slurm_host.leads
