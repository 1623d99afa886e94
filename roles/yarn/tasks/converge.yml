---
# No task here fails the play. The summary gives the cause, and fails it.
- name: Change and verify the queues on the active ResourceManager
  batchyard.cluster._yarn_change:
    step: refresh
    orders: "{{ _yarn_host.orders }}"
  when:
    - _yarn_host.step == 'refresh'
    - not ansible_check_mode
  register: _yarn_refresh
  become: true
  ignore_errors: true
  ignore_unreachable: true

- name: Install the file on standby and stopped ResourceManagers  # noqa: ignore-errors
  batchyard.cluster._yarn_change:
    step: install
    orders: "{{ _yarn_host.orders }}"
  when:
    - _yarn_host.step == 'install'
    - not ansible_check_mode
    # Only a refresh that was verified reports a change.
    - _yarn_host.after == '' or hostvars[_yarn_host.after]._yarn_refresh.changed | default(false)
  become: true
  ignore_errors: true
  ignore_unreachable: true
