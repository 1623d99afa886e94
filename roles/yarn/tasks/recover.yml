---
- name: Restore the previous file and restart the queues that were stopped
  batchyard.cluster._yarn_change:
    step: recover
    orders: "{{ _yarn_survey.recovery }}"
  become: true

- name: Read the ResourceManager again
  batchyard.cluster._yarn_survey:
  register: _yarn_survey
  become: true
