name: demo
regions: [us-west-2, us-east-1]
repositories:
  pytorch-training-neuronx:
    create: true
    suites: [neuron/allreduce-distributed, neuron/mlp-process]
  pytorch-training:
    create: true
    suites: [health/packages, torch/ddp-training, mpi/ranks]
