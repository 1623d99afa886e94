---
_yarn_host: "{{ _yarn_plan.hosts[inventory_hostname] }}"
