---
# A higher layer holds only what differs.
yarn_scheduler_config:
  queue-mappings+: ["g:science:training"]

yarn_queues:
  root:
    queues:
      prod: {capacity: 50}
      research:
        capacity: 20
        acl_submit_applications: " science"
        labels:
          gpu: {capacity: 100}
        queues:
          notebooks: {capacity: 40, maximum-application-lifetime: 43200}
          training:
            capacity: 60
            default-node-label-expression: gpu
            labels:
              gpu: {capacity: 100}
