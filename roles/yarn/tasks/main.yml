---
- name: Read the files and queues of the ResourceManagers
  batchyard.cluster._yarn_survey:
  register: _yarn_survey
  become: true

- name: Roll back the change of an interrupted run
  ansible.builtin.include_tasks: recover.yml
  when:
    - _yarn_survey.recovery != ''
    - not ansible_check_mode

- name: Compare the inventory with the ResourceManagers  # noqa: run-once[task]
  batchyard.cluster._yarn_plan:
  run_once: true
  register: _yarn_plan

- name: Converge the ResourceManagers that differ
  ansible.builtin.include_tasks: converge.yml
  when: inventory_hostname in _yarn_plan.hosts

- name: Summarise the run  # noqa: run-once[task]
  batchyard.cluster._yarn_plan:
    operation: summary
    closing: "{{ _yarn_plan.closing }}"
  run_once: true
