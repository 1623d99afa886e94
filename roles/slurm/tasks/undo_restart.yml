---
- name: Restart on the previous files
  batchyard.cluster._slurm_daemons:
    restart: "{{ _slurm_host.undo[_slurm_stage] }}"
    # One node that stays down must not keep the controller from coming back.
    keep_going: "{{ _slurm_stage != 'controller' }}"
  when: _slurm_host.undo[_slurm_stage] | length > 0
