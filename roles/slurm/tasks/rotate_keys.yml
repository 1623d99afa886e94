---
- name: Survey and plan
  ansible.builtin.import_tasks: survey.yml

- name: Complete the plan
  ansible.builtin.import_tasks: plan.yml

- name: Rotate the keys
  ansible.builtin.include_tasks: rotation.yml
  when:
    - _slurm_is_planned
    - not ansible_check_mode
