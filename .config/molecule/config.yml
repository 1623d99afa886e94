---
# What every scenario shares. Each names its hosts in LAB: the image, the Debian suite, then NAME[=HOSTNAME] for each.
# The collection is used in place; a prerun would install a second copy.
prerun: false
ansible:
  env:
    ANSIBLE_CONFIG: ${MOLECULE_PROJECT_DIRECTORY}/ansible.cfg
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.lab/labs/${MOLECULE_SCENARIO_NAME}/connections.json
  playbooks:
    create: ../shared/create.yml
    converge: ../../site.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
  options:
    v: true
    durations: "0"
scenario:
  # Molecule remembers an interrupted run's hosts, and would not create them again.
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
