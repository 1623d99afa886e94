---
# A host that has no part in the round skips this one task, and no other.
- name: Begin the next round
  ansible.builtin.include_tasks: stages.yml
  when: _slurm_run.tasks | length > 0 and inventory_hostname in _slurm_run.round.hosts
