---
- name: Complete the plan
  ansible.builtin.import_tasks: plan.yml

- name: Carry out the plan
  ansible.builtin.include_tasks: change.yml
  when:
    - _slurm_is_planned
    - not ansible_check_mode

- name: Declare accounts, users and QOS
  batchyard.cluster._slurm_accounts:
    orders: "{{ lookup('ansible.builtin.file', item.orders) }}"
  loop: "{{ _slurm_plan.accounts }}"
  loop_control:
    label: "{{ item.keeper }}"
  delegate_to: "{{ item.keeper }}"
  run_once: true
  become: true
