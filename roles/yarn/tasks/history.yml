---
- name: Read the history of the ResourceManagers
  batchyard.cluster._yarn_survey:
    operation: history
  register: _yarn_survey
  become: true

- name: List the changes  # noqa: run-once[task]
  batchyard.cluster._yarn_plan:
    operation: history
  run_once: true
