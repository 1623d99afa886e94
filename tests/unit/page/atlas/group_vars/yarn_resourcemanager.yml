---
yarn_cluster: lake
yarn_queues:
  root:
    queues:
      prod:
        capacity: 70
        queues:
          etl: {capacity: 60}
          reports: {capacity: 40, maximum-capacity: 60}
      default: {capacity: 30, maximum-capacity: 50}
