---
- name: Survey and plan
  ansible.builtin.import_tasks: survey.yml

- name: Complete the plan
  ansible.builtin.import_tasks: plan.yml

- name: Rotate the keys
  ansible.builtin.include_tasks: rotation.yml
  when:
    - inventory_hostname in _slurm_plan.hosts
    - not ansible_check_mode
