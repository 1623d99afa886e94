---
- name: Lock the cluster
  ansible.builtin.import_tasks: lock.yml

- name: Converge munge
  ansible.builtin.include_role:
    name: batchyard.cluster.munge
    tasks_from: converge.yml
    rolespec_validate: false
  vars:
    _munge_plan: "{{ _slurm_plan.munge }}"
  when: lookup('batchyard.cluster._orders', _slurm_plan.munge.hosts) | length > 0
