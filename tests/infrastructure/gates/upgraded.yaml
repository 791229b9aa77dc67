name: up
regions: [us-west-2, us-east-1]
repositories:
  quick:
    - tags: [unused-*]
      suites: [./released.yaml]
    - tags: [slow-*]
      suites: [released/hangs]
    - suites: [released/passes]
      create: true
