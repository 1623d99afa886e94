---
- name: Forget the keys  # noqa: run-once[task]
  ansible.builtin.set_fact:
    _slurm_keys: {}
  run_once: true
