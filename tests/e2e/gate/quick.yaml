# These jobs start no process: see tests/e2e/quick_hosts.py.
x-quick: &quick
  source: ./script
  entry_point: train.py
  instance_type: ml.c5.xlarge
  instance_count: 2
  timeout: 20m
  expect: {files: ["model/rank-{rank}.json"], logs: [quick job ran]}
cases:
  - {<<: *quick, id: passes, environment: {QUICK_JOB: completes}}
  - {<<: *quick, id: fails, environment: {QUICK_JOB: fails}}
  - {<<: *quick, id: hangs, environment: {QUICK_JOB: hangs}}
  - {<<: *quick, id: loses-a-rank, environment: {QUICK_JOB: completes, QUICK_RANKS: "1"}}
  - {<<: *quick, id: networked, environment: {QUICK_JOB: completes}, network: true}
  - {<<: *quick, id: copied, environment: {QUICK_JOB: completes}, channels: {a: s3://e2e-data/set}}
