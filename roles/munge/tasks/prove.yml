---
- name: Make a credential on one host  # noqa: run-once[task]
  ansible.builtin.command: munge --no-input --ttl=-1
  loop: "{{ _munge_plan.clusters }}"
  delegate_to: "{{ item.witness }}"
  run_once: true
  changed_when: false
  no_log: true
  register: _munge_credentials

- name: Decode that credential on every host
  batchyard.cluster._munge:
    credential: "{{ _munge_credentials.results[_munge_host.cluster].stdout }}"
