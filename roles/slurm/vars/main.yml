---
# What the plan asks of this host. One host of each cluster leads: it takes the steps on the controller.
_slurm_host: "{{ _slurm_plan.hosts[inventory_hostname] }}"
_slurm_orders: "{{ lookup('ansible.builtin.file', _slurm_host.orders) }}"
