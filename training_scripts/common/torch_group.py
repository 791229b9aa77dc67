"""Joins the PyTorch process group that a launcher set up."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import job
import torch
import torch.distributed as dist

# Imported later, as a first optimizer does, this keeps the group alive in its default arguments.
import torch.distributed.nn

# A peer that never comes must fail the job long before its timeout has been paid for.
_PATIENCE = timedelta(minutes=5)
_FROM_OPEN_MPI = {
    "RANK": "OMPI_COMM_WORLD_RANK",
    "LOCAL_RANK": "OMPI_COMM_WORLD_LOCAL_RANK",
    "WORLD_SIZE": "OMPI_COMM_WORLD_SIZE",
}


@dataclass(frozen=True)
class Group:
    rank: int
    local_rank: int
    world_size: int
    device: torch.device
    backend: str

    @property
    def own_value(self) -> int:
        """Differs by rank. Its sums are exact in float32, but it is too fine for any 16 bits."""
        return 4099 + 2 * self.rank

    def leave(self, **evidence: Any) -> None:
        facts = {
            "device": str(self.device),
            "accelerator": "gpu" if self.device.type == "cuda" else "cpu",
            "backend": self.backend,
            "launcher": _launcher(),
            "libraries": {"torch": torch.__version__},
        }
        job.leave_as_rank(self.rank, self.local_rank, self.world_size, **{**facts, **evidence})


def _launcher() -> str | None:
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return "torchrun"
    return "mpirun" if "OMPI_COMM_WORLD_RANK" in os.environ else None


def launched_local_rank() -> int:
    """Also gives ranks that mpirun started the variables that PyTorch reads."""
    for name, mpi_name in _FROM_OPEN_MPI.items():
        if mpi_name in os.environ:
            os.environ.setdefault(name, os.environ[mpi_name])
    if "LOCAL_RANK" not in os.environ:
        raise RuntimeError(
            "no launcher started this process, so each host runs alone. Is the PyTorch toolkit "
            "(sagemaker-pytorch-training) installed, and named by SAGEMAKER_TRAINING_MODULE?"
        )
    os.environ.setdefault("MASTER_ADDR", min(job.resources()["hosts"]))
    os.environ.setdefault("MASTER_PORT", "7777")
    return int(os.environ["LOCAL_RANK"])


def take_device(local_rank: int) -> torch.device:
    """A GPU if PyTorch sees one. The checks decide whether a CPU was acceptable."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(local_rank)
    return torch.device("cuda", local_rank)


@contextmanager
def joined(backend: str | None = None) -> Iterator[Group]:
    local_rank = launched_local_rank()
    device = take_device(local_rank)
    backend = backend or ("nccl" if device.type == "cuda" else "gloo")
    dist.init_process_group(backend, timeout=_PATIENCE)
    yield Group(dist.get_rank(), local_rank, dist.get_world_size(), device, backend)
    dist.barrier()
    # A group that outlives this call keeps gloo's threads, which can abort the exiting process.
    gc.collect()
    dist.destroy_process_group()
