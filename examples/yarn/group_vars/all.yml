---
yarn_scheduler_config:
  resource-calculator: org.apache.hadoop.yarn.util.resource.DominantResourceCalculator
  queue-mappings: ["g:etl:prod"]

yarn_queues:
  root:
    # One space means nobody. Either of root's ACLs, left unset, lets everyone into every queue.
    # They count only if yarn-site.xml sets yarn.acl.enable to true, and yarn.admin.acl to your administrators.
    acl_submit_applications: " "
    acl_administer_queue: " "
    labels:
      gpu: {capacity: 100}
    queues:
      default:
        capacity: 30
        acl_submit_applications: "*"
      prod:
        capacity: 70
        acl_submit_applications: " etl"
        # Everyone may kill their own applications. This group may also kill each other's.
        acl_administer_queue: " etl"
