name: up
regions: [us-west-2, us-east-1]
repositories:
  quick:
    - tags: [unused-*]
      suites: [../../e2e/gate/quick.yaml]
    - tags: [slow-*]
      suites: [quick/hangs]
    - suites: [quick/passes]
      create: true
