cases:
  - id: train
    source: ./smoke
    entry_point: train.py
    instance_type: ml.c5.2xlarge
    channels:
      training:
        s3: {eu-west-1: s3://team-data/mnist/}
    expect: {logs: [trained]}
