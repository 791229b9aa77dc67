# The default suites of a PyTorch image, and one case of MPI.
regions: [us-west-2]
repositories:
  pytorch-training:
    suites: [contract, torch, mpi/ranks]
