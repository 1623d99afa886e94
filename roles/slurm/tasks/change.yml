---
- name: Change the cluster, or leave it as it was
  become: true
  any_errors_fatal: true
  block:
    - name: Install Slurm
      ansible.builtin.include_tasks: install.yml
      when: _slurm_plan.installs

    - name: Give the hosts one munge key
      ansible.builtin.include_tasks: munge.yml
      when: _slurm_plan.munge.hosts | length > 0

    - name: Have Slurm parse the new files, and guard the jobs
      batchyard.cluster._slurm_change:
        step: begin
        orders: "{{ _slurm_orders }}"
      delegate_to: "{{ _slurm_host.keeper }}"
      when: _slurm_host.leads

    - name: Apply the change and prove it
      block:
        - name: Apply
          ansible.builtin.import_tasks: apply.yml

        - name: Prove
          ansible.builtin.import_tasks: prove.yml
      rescue:
        - name: Undo
          ansible.builtin.include_tasks: undo.yml

  rescue:
    - name: Reopen what was closed, and unlock the cluster
      batchyard.cluster._slurm_change:
        step: give_up
        orders: "{{ _slurm_orders }}"
      delegate_to: "{{ _slurm_host.keeper }}"
      when: _slurm_host.leads

    - name: Stop
      ansible.builtin.fail:
        msg: The run has failed. The cause is in the first error above.
