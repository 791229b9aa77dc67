"""Trains without MPI, and then fails."""

import chainer
from mpi_endings import fail
from training import train

if __name__ == "__main__":
    train(chainer.optimizers.SGD(0.1), rank=0)
    fail(rank=0, world_size=1)
