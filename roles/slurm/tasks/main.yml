---
- name: Survey and plan
  ansible.builtin.import_tasks: survey.yml

- name: Converge the clusters that differ
  ansible.builtin.include_tasks: converge.yml
  when: _slurm_is_planned or _slurm_plan.accounts | length > 0
