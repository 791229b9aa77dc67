"""A few steps of Chainer, alone or with ChainerMN."""

from __future__ import annotations

import hashlib
from typing import Any

import chainer
import numpy as np

_FEATURES = 8


def train(optimizer: chainer.Optimizer, rank: int) -> dict[str, Any]:
    """Each rank has its own data, so weights agree only if gradients are shared."""
    data = np.random.RandomState(rank)
    truth = np.linspace(-1, 1, _FEATURES, dtype=np.float32)[:, None]
    model = chainer.links.Linear(_FEATURES, 1)
    optimizer.setup(model)
    losses = []
    for _ in range(30):
        inputs = data.randn(32, _FEATURES).astype(np.float32)
        loss = chainer.functions.mean_squared_error(model(inputs), inputs @ truth)
        model.cleargrads()
        loss.backward()
        optimizer.update()
        losses.append(float(loss.array))
    return {"loss": losses, "weights": hashlib.sha256(model.W.array.tobytes()).hexdigest()[:16]}
