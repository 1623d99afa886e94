---
- name: Survey and plan
  ansible.builtin.import_tasks: survey.yml

- name: Converge the clusters that differ
  ansible.builtin.include_tasks: converge.yml
  when: inventory_hostname in _slurm_plan.hosts or _slurm_plan.accounts | length > 0
