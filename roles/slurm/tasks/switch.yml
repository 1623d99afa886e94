---
- name: Switch keys and restart their readers, on all hosts together
  batchyard.cluster._key:
    step: "{{ _slurm_switch }}"
    paths: "{{ _slurm_host.paths }}"
    restart: "{{ _slurm_host.with_switch }}"

- name: Restart the configless nodes
  batchyard.cluster._slurm_daemons:
    restart: "{{ _slurm_host.after_switch }}"
  when: _slurm_host.after_switch | length > 0

- name: Make a credential on the controller
  ansible.builtin.command: munge --no-input --ttl=-1
  when: _slurm_host.leads and _slurm_host.uses_munge
  changed_when: false
  no_log: true
  register: _slurm_credential

- name: Decode that credential on every host
  batchyard.cluster._munge:
    credential: "{{ hostvars[_slurm_host.keeper]._slurm_credential.stdout }}"
  when: _slurm_host.uses_munge

- name: Prove that the controller answers, the nodes register and a job runs
  batchyard.cluster._slurm_change:
    step: prove
    orders: "{{ _slurm_host.orders }}"
  when: _slurm_host.leads
