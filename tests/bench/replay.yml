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
        operation: converge
        begins: true
      run_once: true
      register: _slurm_run
      failed_when: (_slurm_run.tasks | length > 0) != has_work | bool or ('Summary' in _slurm_run.summary) == has_work | bool
