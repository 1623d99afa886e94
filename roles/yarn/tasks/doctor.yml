---
- name: Read the ResourceManagers
  batchyard.cluster._yarn_survey:
    operation: doctor
  register: _yarn_survey
  become: true

- name: Report what is wrong  # noqa: run-once[task]
  batchyard.cluster._yarn_plan:
    operation: doctor
  run_once: true
