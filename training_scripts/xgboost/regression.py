"""Boosts trees on a noisy curve, saves the model, and predicts with the saved one."""

from __future__ import annotations

import job
import numpy as np
import xgboost


def _sample(seed: int) -> xgboost.DMatrix:
    """Guessing the mean gives an error of 1.4, and the noise alone one of 0.1."""
    data = np.random.RandomState(seed)
    inputs = data.uniform(-1, 1, (2000, 4))
    targets = 2 * inputs[:, 0] + np.sin(3 * inputs[:, 1]) + data.normal(0, 0.1, len(inputs))
    return xgboost.DMatrix(inputs, label=targets)


def _error(booster: xgboost.Booster, sample: xgboost.DMatrix) -> float:
    return float(np.sqrt(np.mean((booster.predict(sample) - sample.get_label()) ** 2)))


def main() -> None:
    training, unseen = _sample(0), _sample(1)
    history: dict[str, dict[str, list[float]]] = {}
    booster = xgboost.train(
        {"objective": "reg:squarederror", "max_depth": 4},
        training,
        num_boost_round=30,
        evals=[(training, "training")],
        evals_result=history,
        verbose_eval=10,
    )
    path = str(job.MODEL / "model.json")
    booster.save_model(path)
    job.leave_as_rank(
        rank=0,
        local_rank=0,
        world_size=1,
        device="cpu",
        backend="xgboost",
        libraries={"xgboost": xgboost.__version__},
        loss=history["training"]["rmse"],
        error=_error(booster, unseen),
        error_when_loaded=_error(xgboost.Booster(model_file=path), unseen),
    )


if __name__ == "__main__":
    main()
