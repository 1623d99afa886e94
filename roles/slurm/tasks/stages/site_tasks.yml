---
- name: "{{ _slurm_task.name }}"
  batchyard.cluster._site_tasks:
    number: "{{ _slurm_task.number }}"
  register: _slurm_site_tasks

- name: Run the site's tasks on the hosts of this round
  when: _slurm_site_tasks.file is defined
  become: true
  block:
    # The default tells ansible-core 2.16, which has no host's variables then, where to look for the file's imports.
    - name: Include the site's tasks
      ansible.builtin.include_tasks:
        file: "{{ _slurm_site_tasks.file | default(_slurm_site_file) }}"
        apply:
          when: _slurm_site_tasks.is_run

    - name: Note that the site's tasks have ended
      batchyard.cluster._site_tasks:
        number: "{{ _slurm_task.number }}"
        has_ended: true
  rescue:
    - name: Note which of the site's tasks has failed
      batchyard.cluster._site_tasks:
        number: "{{ _slurm_task.number }}"
        failed_task: "{{ ansible_failed_task.name | default('', true) }}"
