---
- name: Switch every host to new keys, or back to the old ones
  become: true
  any_errors_fatal: true
  block:
    - name: Lock the cluster, and record that its keys are changing
      batchyard.cluster._slurm_change:
        step: begin_rotation
        orders: "{{ _slurm_host.orders }}"
      delegate_to: "{{ _slurm_host.keeper }}"
      when: _slurm_host.leads

    - name: Stage the new keys beside the old ones
      ansible.builtin.import_tasks: keys.yml

    - name: Switch and prove
      block:
        - name: Switch to the new keys
          ansible.builtin.include_tasks: switch.yml
          vars:
            _slurm_switch: switch
      rescue:
        - name: Switch back to the old keys
          ansible.builtin.include_tasks: switch.yml
          vars:
            _slurm_switch: switch_back

        - name: Unlock the cluster
          batchyard.cluster._slurm_change:
            step: finish_rotation
            orders: "{{ _slurm_host.orders }}"
          when: _slurm_host.leads

        - name: Report the failed rotation
          ansible.builtin.fail:
            msg: The new keys did not work, and the cluster is back on its old ones.
          when: _slurm_host.leads

    - name: Discard the old keys
      batchyard.cluster._key:
        step: discard_copies
        paths: "{{ _slurm_host.paths }}"

    - name: Unlock the cluster
      batchyard.cluster._slurm_change:
        step: finish_rotation
        orders: "{{ _slurm_host.orders }}"
      when: _slurm_host.leads

  rescue:
    - name: Give up
      ansible.builtin.import_tasks: give_up.yml
