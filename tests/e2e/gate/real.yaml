# These jobs run AWS's toolkit on sandbox hosts.
x-real: &real
  source: ./script
  entry_point: train.py
  instance_type: ml.c5.xlarge
  instance_count: 2
  expect: {files: ["model/{host}.json"]}
cases:
  - {<<: *real, id: passes}
  - {<<: *real, id: crashes, hyperparameters: {crash: 1}}
  - {<<: *real, id: loses-a-rank, hyperparameters: {skip: 1}}
