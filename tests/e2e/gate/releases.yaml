cases:
  - id: speed
    source: ./releases
    entry_point: train.py
    instance_type: ml.c5.xlarge
    given: claims
    expect:
      inventory: output/inventory.json
      metrics:
        steps_per_s: {regex: '(\S+) steps/s', better: higher, max_regression: 30%}
