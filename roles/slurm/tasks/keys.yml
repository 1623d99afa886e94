---
- name: Get the keys from their holders, or make them
  batchyard.cluster._fetch_key:
    path: "{{ item.path if item.holder | default('') else '' }}"
    supplied_for: "{{ item.supplied_for | default('') }}"
    size: "{{ item.size }}"
  loop: "{{ _slurm_plan.key_sources }}"
  delegate_to: "{{ item.holder | default('') or inventory_hostname }}"
  run_once: true
  no_log: true
  register: _slurm_keys

- name: Write the keys
  batchyard.cluster._key:
    step: "{{ 'stage' if _slurm_purpose == 'rotate' else 'install' }}"
    paths: ["{{ item.path }}"]
    owner: "{{ item.owner }}"
    key: "{{ _slurm_keys.results[item.source].key }}"
  loop: "{{ _slurm_host.new_keys }}"
  loop_control:
    label: "{{ item.path }}"

- name: Forget the keys
  ansible.builtin.set_fact:
    _slurm_keys: {}
  run_once: true
