---
# `make generate` writes this list of the stages. They are built in
# plugins/plugin_utils/_slurm/operations/doctor.py.
#
# The run reads every host, and reads some again where the plan needs more. It then prints its report.
# It changes nothing.

- name: Examine the clusters
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: doctor
