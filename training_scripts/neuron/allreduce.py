"""All-reduces values that differ by rank, on Neuron cores."""

import torch
from cores import taken


def main() -> None:
    with taken() as cores:
        own = cores.group.rank + 1
        # Even the sums of 64 ranks are exact in bfloat16, to which the compiler may cast.
        sent = [1, own % 4, own // 4 % 4, own // 16]
        total = cores.all_reduce(torch.tensor(sent, dtype=torch.float32).to(cores.group.device))
        cores.group.leave(sent=sent, all_reduce=total.tolist(), **cores.facts)


if __name__ == "__main__":
    main()
