# A scenario answers by instance type, and the gate remembers by it, so each case has its own.
x-quick: &quick
  source: ./script
  entry_point: train.py
  timeout: 1m
  environment: {QUICK_JOB: completes}
  expect: {files: ["model/rank-{rank}.json"]}
cases:
  - {<<: *quick, id: ok, instance_type: ml.g4dn.xlarge}
  - {<<: *quick, id: capacity-error, instance_type: ml.g4dn.2xlarge}
  - {<<: *quick, id: insufficient-capacity, instance_type: ml.g4dn.4xlarge}
  - {<<: *quick, id: pending, instance_type: ml.g4dn.8xlarge}
  - {<<: *quick, id: pending-timeout, instance_type: ml.g4dn.16xlarge}
  - {<<: *quick, id: quota-too-small, instance_type: ml.g6.xlarge}
  - {<<: *quick, id: quota-busy, instance_type: ml.g6.2xlarge}
  - {<<: *quick, id: not-offered, instance_type: ml.g6.4xlarge}
  - {<<: *quick, id: throttled, instance_type: ml.g6.8xlarge}
  - {<<: *quick, id: lost-response, instance_type: ml.g6.16xlarge}
  - {<<: *quick, id: internal-error, instance_type: ml.g6e.xlarge}
  - {<<: *quick, id: pull-error, instance_type: ml.g6e.2xlarge}
  - {<<: *quick, id: never-pulls, instance_type: ml.g6e.4xlarge}
  - {<<: *quick, id: refused-everywhere, instance_type: ml.g6e.8xlarge}
  - <<: *quick
    id: no-capacity
    instance_type: ml.g6e.16xlarge
    expect: {status: failed, files: [model/rank-0.json]}
