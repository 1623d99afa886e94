---
- name: Survey and plan
  ansible.builtin.import_tasks: survey.yml

- name: Complete the plan
  ansible.builtin.import_tasks: plan.yml

- name: Upgrade Slurm
  ansible.builtin.include_tasks: upgrade_packages.yml
  when:
    - _slurm_is_planned
    - not ansible_check_mode
