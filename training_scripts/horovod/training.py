"""Trains for one epoch with Horovod's distributed optimizer."""

import horovod
import horovod.torch as hvd
import torch
from mpi_endings import live_until_seen
from torch_group import Group, take_device
from torch_training import LEARNING_RATE, new_model, train


def main() -> None:
    hvd.init()
    device = take_device(hvd.local_rank())
    group = Group(hvd.rank(), hvd.local_rank(), hvd.size(), device, "horovod")
    # The ranks start apart, so they agree only if the broadcast works.
    model = new_model(seed=group.rank).to(device)
    hvd.broadcast_parameters(model.state_dict(), root_rank=0)
    optimizer = hvd.DistributedOptimizer(
        torch.optim.SGD(model.parameters(), lr=LEARNING_RATE), model.named_parameters()
    )
    libraries = {"torch": torch.__version__, "horovod": horovod.__version__}
    group.leave(**train(model, optimizer, group.rank), libraries=libraries)
    live_until_seen()


if __name__ == "__main__":
    main()
