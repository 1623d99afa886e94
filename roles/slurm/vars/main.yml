---
# What the plan asks of this host. One host of each cluster leads: it takes the steps on the controller.
_slurm_host: "{{ lookup('batchyard.cluster._orders', _slurm_plan.hosts) }}"
_slurm_is_planned: "{{ _slurm_host | length > 0 }}"
# The playbooks for other operations set their own.
_slurm_purpose: "{{ _slurm_operation | default('converge') }}"
