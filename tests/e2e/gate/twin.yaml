# Played both here and by the simulator. Each case has its own instance type.
x-quick: &quick
  source: ./script
  entry_point: train.py
  environment: {QUICK_JOB: completes}
  expect: {files: ["model/rank-{rank}.json"]}
cases:
  - {<<: *quick, id: short, instance_type: ml.r5.xlarge}
  - {<<: *quick, id: stuck, instance_type: ml.r5.2xlarge}
  - {<<: *quick, id: refused, instance_type: ml.r5.4xlarge}
  - {<<: *quick, id: faulty, instance_type: ml.r5.8xlarge}
  - {<<: *quick, id: nowhere, instance_type: ml.r5.12xlarge}
