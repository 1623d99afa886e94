---
- name: Do site.yml's work on the control machine, with surveys that are already made
  hosts: all
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Make them the run's workspace  # noqa: run-once[task]
      ansible.builtin.shell: cd "$ANSIBLE_LOCAL_TEMP"/* && ln -s {{ workspace | quote }} batchyard
      changed_when: true
      run_once: true

    - name: Compare the inventory with the hosts  # noqa: run-once[task]
      batchyard.cluster._slurm_plan:
        purpose: converge
      run_once: true
      register: _slurm_plan
      failed_when: _slurm_plan.changed != has_work | bool or _slurm_plan.has_questions
