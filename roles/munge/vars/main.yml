---
_munge_host: "{{ _munge_plan.hosts[inventory_hostname] }}"
