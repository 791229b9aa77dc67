"""Every rank adds its own number to a sum, and then ends as the hyperparameters ask."""

import job
import mpi4py
from mpi4py import MPI
from mpi_endings import end_as_asked


def main() -> None:
    world = MPI.COMM_WORLD
    rank, size = world.Get_rank(), world.Get_size()
    local_rank = world.Split_type(MPI.COMM_TYPE_SHARED).Get_rank()
    sent = rank + 1
    total = world.allreduce(sent)
    end_as_asked(rank, size, world.Barrier)
    name, version = MPI.get_vendor()
    libraries = {"mpi4py": mpi4py.__version__, name: ".".join(map(str, version))}
    job.leave_as_rank(
        rank,
        local_rank,
        size,
        device="cpu",
        backend="mpi",
        libraries=libraries,
        sent=sent,
        all_reduce=total,
    )


if __name__ == "__main__":
    main()
