---
# What the plan asks of this host. One host of each cluster leads: it takes the steps on the controller.
_slurm_host: "{{ _slurm_plan.hosts[inventory_hostname] }}"
_slurm_orders: "{{ lookup('ansible.builtin.file', _slurm_host.orders) }}"
# The playbooks for other operations set their own.
_slurm_purpose: "{{ _slurm_operation | default('converge') }}"
