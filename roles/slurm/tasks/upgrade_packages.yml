---
- name: Back up, then upgrade slurmdbd, the controllers and the nodes
  become: true
  any_errors_fatal: true
  block:
    - name: Lock the cluster
      ansible.builtin.import_tasks: lock.yml

    # Included, so that its name shows before the long wait.
    - name: Back up the controller's state and the database
      ansible.builtin.include_tasks: back_up.yml

    - name: Upgrade the database hosts
      ansible.builtin.include_tasks: newest_packages.yml
      when: _slurm_host.stage == 'database'

    - name: Start slurmdbd, which converts the database
      batchyard.cluster._slurm_daemons:
        restart: "{{ _slurm_host.database_daemons }}"
      when: _slurm_host.database_daemons | length > 0

    - name: Upgrade the controllers
      ansible.builtin.include_tasks: newest_packages.yml
      when: _slurm_host.stage == 'controller'

    - name: Start slurmctld
      batchyard.cluster._slurm_daemons:
        restart: "{{ _slurm_host.other_daemons }}"
      when: _slurm_host.is_server and _slurm_host.other_daemons | length > 0

    - name: Upgrade the other hosts in drained batches
      ansible.builtin.include_tasks: upgrade_batch.yml
      loop: "{{ _slurm_plan.batches }}"
      loop_control:
        loop_var: _slurm_batch

    - name: Prove that the controller answers, the nodes register and a job runs
      batchyard.cluster._slurm_change:
        step: prove
        orders: "{{ _slurm_host.orders }}"
      when: _slurm_host.leads

    - name: Unlock the cluster
      batchyard.cluster._slurm_change:
        step: give_up
        orders: "{{ _slurm_host.orders }}"
      when: _slurm_host.leads

  rescue:
    - name: Give up
      ansible.builtin.import_tasks: give_up.yml
