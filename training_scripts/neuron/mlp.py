"""Trains a multilayer perceptron on Neuron cores."""

import torch
from cores import taken
from torch_training import LEARNING_RATE, new_model, train


def main() -> None:
    with taken() as cores:
        # Nothing hands the first weights round under XLA, so every rank takes the same seed.
        model = new_model(seed=0).to(cores.group.device)
        optimizer = torch.optim.SGD(model.parameters(), lr=LEARNING_RATE)
        evidence = train(model, optimizer, cores.group.rank, lambda: cores.step(optimizer))
        cores.group.leave(**evidence, **cores.facts)


if __name__ == "__main__":
    main()
