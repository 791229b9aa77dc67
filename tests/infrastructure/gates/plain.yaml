regions: [us-west-2, us-east-1]
repositories:
  team/trainer:
    create: true
    suites: [mpi/ranks]
    promote: "{version}-stable"
  theirs:
    - tags: [debug-*]
      suites: [debugger]
    - suites: [mpi/ranks]
