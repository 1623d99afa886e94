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
      when: _slurm_plan.munge.clusters | length > 0

    - name: Check that the controllers share their state
      ansible.builtin.include_tasks: shared_state.yml
      when: _slurm_host.shared_state | length > 0

    - name: Have Slurm parse the new files, and guard the jobs
      batchyard.cluster._slurm_change:
        step: begin
        orders: "{{ _slurm_host.orders }}"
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
    - name: Give up
      ansible.builtin.import_tasks: give_up.yml
