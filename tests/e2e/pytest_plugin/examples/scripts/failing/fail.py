from pathlib import Path

import chainermn

communicator = chainermn.create_communicator("naive")
if communicator.rank == 0:
    Path("/opt/ml/output/data/before_failure").touch()
    raise RuntimeError(f"this rank fails on purpose: {communicator.rank}")
communicator.mpi_comm.Barrier()
