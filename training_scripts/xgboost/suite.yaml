description: XGBoost in script mode on one host.
when: {framework: xgboost}

cases:
  - id: training
    description: The error of a regression on unseen data is small, and the saved model loads.
    source: [., ../common]
    entry_point: regression.py
    instance_type: ml.m5.xlarge
    timeout: 20m
    expect:
      files: [model/model.json]
      contents:
        "output/rank-{rank}.json":
          loss: {falls_to: 0.25, hint: the loss does not fall}
          error: {max: 0.2, hint: the model predicts badly}
          error_when_loaded: {same_as: error, hint: the saved model does not load as it was saved}
