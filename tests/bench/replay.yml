---
- name: Do site.yml's work on the control machine, with surveys that are already made
  hosts: slurm_controller:slurm_compute
  connection: local
  gather_facts: false
  tasks:
    - name: Take them into the run's workspace  # noqa: run-once[task]
      keep_surveys:  # noqa: fqcn[action]
        src: "{{ surveys }}"
      run_once: true

    - name: Compare the inventory with the hosts  # noqa: run-once[task]
      batchyard.cluster._slurm_plan:
        operation: converge
        begins: true
      run_once: true
      register: _slurm_run
      failed_when: expected not in _slurm_run.summary | default('')
