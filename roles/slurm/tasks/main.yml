---
- name: Survey the hosts
  batchyard.cluster._survey:
  ignore_unreachable: true
  become: true

- name: Compare the inventory with the hosts
  batchyard.cluster._slurm_plan:
  run_once: true
  register: _slurm_plan

- name: Converge the clusters that differ
  ansible.builtin.include_tasks: converge.yml
  when: inventory_hostname in _slurm_plan.hosts
