---
- name: Hand out the keys for auth/slurm and JWT
  ansible.builtin.include_tasks: keys.yml
  when: _slurm_plan.key_sources | length > 0

- name: Open the daemons' ports in firewalld
  batchyard.cluster._firewalld:
    ports: "{{ _slurm_host.ports }}"
  when: _slurm_host.ports | length > 0

- name: Prepare MariaDB for slurmdbd
  batchyard.cluster._slurm_database:
    config: "{{ _slurm_host.database.config }}"
    restart: "{{ _slurm_host.database.restart }}"
  when: _slurm_host.database | length > 0
