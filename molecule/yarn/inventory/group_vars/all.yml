---
yarn_scheduler_config:
  maximum-applications: 5000
yarn_queues:
  root:
    queues:
      default: {capacity: 60}
      dev: {capacity: 40}
