---
# Even a skipped task costs every host a process. Ending the play costs none, but only our own playbooks may do it.
- name: End if nothing is left to do
  ansible.builtin.meta: end_play
  when: _slurm_ends_play is defined and _slurm_run.tasks | length == 0

# The plan has written this file, which imports one file of this folder for each stage, and then check.yml.
# A host that has no part in any of those stages, or in their rollback, skips them all at once.
# The default is for ansible-core 2.16, which evaluates the path again for each import, without any host's variables.
- name: Carry out the plan
  ansible.builtin.include_tasks: "{{ _slurm_run.file | default('') }}"
  # maintain.yml takes the rounds, which are too many to nest.
  when: inventory_hostname in _slurm_run.hosts and not _slurm_run.round
