---
- name: Stop the daemons that must not see a half-made change, or no longer belong
  batchyard.cluster._slurm_daemons:
    stop: "{{ _slurm_host.stop }}"
    retire: "{{ _slurm_host.retire }}"
  when: (_slurm_host.stop + _slurm_host.retire) | length > 0

- name: Install the files
  batchyard.cluster._files:
    change: "{{ _slurm_host.change }}"
    files: "{{ lookup('ansible.builtin.file', _slurm_host.files) }}"
  when: _slurm_host.files != ''

- name: Prepare keys, ports and the database
  ansible.builtin.include_tasks: extras.yml
  when: _slurm_plan.has_extras

- name: Restart the daemons that go before slurmctld
  batchyard.cluster._slurm_daemons:
    enable: "{{ _slurm_host.enable }}"
    restart: "{{ _slurm_host.before_controller }}"
    keep_going: "{{ _slurm_host.is_excused }}"
  when: (_slurm_host.enable + _slurm_host.before_controller) | length > 0

- name: Declare accounts, users and QOS
  batchyard.cluster._slurm_accounts:
    orders: "{{ lookup('ansible.builtin.file', _slurm_host.declares_accounts) }}"
  delegate_to: "{{ _slurm_host.keeper }}"
  when: _slurm_host.leads and _slurm_host.declares_accounts != ''

- name: Restart slurmctld
  batchyard.cluster._slurm_daemons:
    restart: "{{ _slurm_host.controller }}"
  when: _slurm_host.controller | length > 0

- name: Reconfigure the running daemons
  batchyard.cluster._slurm_change:
    step: reconfigure
    orders: "{{ _slurm_host.orders }}"
  delegate_to: "{{ _slurm_host.keeper }}"
  when: _slurm_host.leads and _slurm_host.reconfigures

- name: Restart the daemons that go after slurmctld
  batchyard.cluster._slurm_daemons:
    restart: "{{ _slurm_host.after_controller }}"
    keep_going: "{{ _slurm_host.is_excused }}"
  when: _slurm_host.after_controller | length > 0
