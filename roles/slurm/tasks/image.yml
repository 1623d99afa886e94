---
# `make generate` writes this list of the stages. They are built in
# plugins/plugin_utils/_slurm/operations/image.py.
#
# The run reads every host, and reads some again where the plan needs more. It then prints the plan.
# A stage or a step that has nothing to do is left out.
#
# - Create the service users, and pin Slurm's release
#     On images: create_user, pin_release. If it fails: A.
# - Install the packages
#     On images. If it fails: A.
# - Read the images again
#     On images. If it fails: A.
#
# After those the run plans a second time.
#
# - Get the cluster's keys
#     On the controller. If it fails: A.
# - Write the files and enable the units
#     On images: pin_release, put_files, install_key, enable. If it fails: A.
#
# A failure on a server fails its stage. Other hosts may fail as far as the operation tolerates.
#
# A. The summary says: The image is not ready.

- name: Prepare images for Slurm
  ansible.builtin.import_tasks: run.yml
  vars:
    _slurm_operation: image
