---
# Nobody knows beforehand how many rounds there will be. engine/repeats.py chooses the length of each loop.
- name: List the rounds to come
  ansible.builtin.include_tasks: stages/round.yml
  loop: "{{ range(_slurm_run.round.turns) | list }}"
  loop_control:
    loop_var: _slurm_turn

- name: Go on with further rounds
  ansible.builtin.include_tasks: stages/rounds.yml
  when: _slurm_run.tasks | length > 0
