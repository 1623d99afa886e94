---
- name: Check names, accounts, files and jobs
  batchyard.cluster._survey:
    questions: "{{ _slurm_host.questions }}"
  when: _slurm_is_planned and _slurm_host.questions != ''
  ignore_unreachable: true
  become: true

- name: Read the controllers that --limit leaves out
  batchyard.cluster._survey:
    questions: "{{ item.questions }}"
  loop: "{{ _slurm_plan.outsiders }}"
  loop_control:
    label: "{{ item.host }}"
  delegate_to: "{{ item.host }}"
  run_once: true
  ignore_unreachable: true
  become: true

- name: Plan
  batchyard.cluster._slurm_plan:
    purpose: "{{ _slurm_purpose }}"
  run_once: true
  register: _slurm_plan

- name: Look again
  ansible.builtin.include_tasks: look.yml
  when: _slurm_plan.has_questions
