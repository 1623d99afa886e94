---
- name: Install munge, give it the cluster's key and prove it
  become: true
  block:
    - name: Install munge
      ansible.builtin.include_tasks: packages.yml
      vars:
        _munge_packages: [munge]
        _munge_family: "{{ _munge_host.family }}"
      when: _munge_host.install

    - name: Get the cluster's key  # noqa: run-once[task]
      batchyard.cluster._fetch_key:
        path: "{{ '/etc/munge/munge.key' if item.holder else '' }}"
        supplied_for: "{{ item.name }}"
        size: 128
      loop: "{{ _munge_plan.clusters }}"
      when: item.writes_key
      delegate_to: "{{ item.holder or inventory_hostname }}"
      run_once: true
      no_log: true
      register: _munge_keys

    - name: Install the key and restart munged
      batchyard.cluster._munge:
        key: "{{ _munge_keys.results[_munge_host.cluster].key if _munge_host.write_key else omit }}"
        restart: "{{ _munge_host.restart }}"
      when: _munge_host.write_key or _munge_host.restart or _munge_host.enable

    - name: Prove the key
      ansible.builtin.import_tasks: prove.yml

  always:
    - name: Forget the key  # noqa: run-once[task]
      ansible.builtin.set_fact:
        _munge_keys: {}
        _munge_credentials: {}
      run_once: true
