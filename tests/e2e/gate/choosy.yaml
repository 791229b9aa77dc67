cases:
  - id: gpu-only
    when: {accelerator: gpu}
    source: ./script
    entry_point: train.py
    instance_type: ml.g5.xlarge
    environment: {QUICK_JOB: completes}
    expect: {files: ["model/rank-{rank}.json"]}
