"""Trains with ChainerMN, and then ends as the hyperparameters ask."""

import chainer
import chainermn
import job
from mpi_endings import end_as_asked
from training import train


def main() -> None:
    world = chainermn.create_communicator("naive")
    optimizer = chainermn.create_multi_node_optimizer(chainer.optimizers.SGD(0.1), world)
    evidence = train(optimizer, world.rank)
    end_as_asked(world.rank, world.size, lambda: world.allreduce_obj(1))
    job.leave_as_rank(
        world.rank,
        world.intra_rank,
        world.size,
        device="cpu",
        backend="mpi",
        libraries={"chainer": chainer.__version__},
        **evidence,
    )


if __name__ == "__main__":
    main()
