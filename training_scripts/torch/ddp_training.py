"""Trains with DistributedDataParallel, saves the model, and loads it again."""

import job
import torch
from torch.nn.parallel import DistributedDataParallel
from torch_group import joined
from torch_training import LEARNING_RATE, fingerprint, new_model, train


def save_and_load(model: torch.nn.Module) -> None:
    path = job.MODEL / "model.pt"
    torch.save(model.state_dict(), path)
    loaded = new_model(seed=0)
    loaded.load_state_dict(torch.load(path, map_location="cpu"))
    job.leave("model.json", {"saved": fingerprint(model), "loaded": fingerprint(loaded)})


def main() -> None:
    with joined() as group:
        # The ranks start apart, so they agree only if DDP hands rank 0's weights round.
        model = new_model(seed=group.rank).to(group.device)
        optimizer = torch.optim.SGD(model.parameters(), lr=LEARNING_RATE)
        evidence = train(DistributedDataParallel(model), optimizer, group.rank)
        if group.rank == 0:
            save_and_load(model)
        group.leave(**evidence)


if __name__ == "__main__":
    main()
