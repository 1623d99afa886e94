---
# A host that has no part in the round skips this one task, and no other. next.yml explains the default.
- name: Begin the next round
  ansible.builtin.include_tasks: "{{ _slurm_run.file | default('') }}"
  when: inventory_hostname in _slurm_run.hosts
