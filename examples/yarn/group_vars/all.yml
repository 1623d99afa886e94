---
yarn_scheduler_config:
  resource-calculator: org.apache.hadoop.yarn.util.resource.DominantResourceCalculator
  queue-mappings: ["g:etl:prod"]

yarn_queues:
  root:
    # One space means nobody. Without it, root lets everyone into every queue.
    acl_submit_applications: " "
    labels:
      gpu: {capacity: 100}
    queues:
      default:
        capacity: 30
        acl_submit_applications: "*"
      prod:
        capacity: 70
        acl_submit_applications: " etl"
