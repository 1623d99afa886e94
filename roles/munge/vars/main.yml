---
_munge_host: "{{ lookup('batchyard.cluster._orders', _munge_plan.hosts) }}"
