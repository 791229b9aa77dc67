regions: [us-west-2]
repositories:
  # The invented defects are aimed at the cases that train, and at one case of MPI.
  invented/pytorch-training:
    suites: [contract, torch, mpi/ranks]
  whole/pytorch:
    suites: [health, contract, torch, mpi/ranks]
  pytorch-training: {}
  huggingface-pytorch-training: {}
  tensorflow-training:
    suites: [health]   # `tensorflow` looks for a checkpoint in S3, and the gallery has no S3
