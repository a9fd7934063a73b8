"""Learn one linear map for all the rows, so that a row's neighbours come from every class."""

import numpy as np
import torch

from erasure.methods.game.threads import one_torch_thread
from erasure.utils.arrays import Array

_BATCH_ROWS, _STEPS, _RATE = 1000, 60, 0.05
_SHARPNESS, _OWN_NEIGHBOURS = 15.0, 4
_NEVER = -1e4


def _cosines(rows: torch.Tensor) -> torch.Tensor:
    unit = torch.nn.functional.normalize(rows, dim=1)
    return unit @ unit.T


def _loss(
    after: torch.Tensor, before: torch.Tensor, classes: torch.Tensor, keep_neighbours: float
) -> torch.Tensor:
    """Return a loss for revealing the class through neighbours, and for losing neighbours.

    The first term is a smooth share of the rows whose neighbours reveal their class. The second,
    weighted by `keep_neighbours`, penalises the loss of a row's original neighbours within its
    class.
    """
    same = classes[:, None] == classes
    scores = (_SHARPNESS * _cosines(after)).fill_diagonal_(_NEVER)
    votes = (scores.softmax(dim=1) * same).sum(dim=1)
    given_away = torch.sigmoid(10 * (votes - same.float().mean(dim=1))).mean()
    lost = after.new_zeros(())
    for code in classes.unique():
        members = torch.nonzero(classes == code)[:, 0]
        if len(members) > _OWN_NEIGHBOURS:
            old = _cosines(before[members]).fill_diagonal_(_NEVER).topk(_OWN_NEIGHBOURS).indices
            new = (_SHARPNESS * _cosines(after[members])).fill_diagonal_(_NEVER).log_softmax(dim=1)
            lost = lost - new.gather(1, old).mean(dim=1).sum() / len(after)
    return given_away + keep_neighbours * lost


def refined(
    start: Array, moved: Array, original: Array, classes: Array, keep_neighbours: float, seed: int
) -> Array:
    """Optimise the linear map `start`, which is applied to the `moved` rows, and return it."""
    rng = np.random.default_rng(seed)
    after, before = (torch.tensor(rows, dtype=torch.float32) for rows in (moved, original))
    labels = torch.tensor(classes)
    with one_torch_thread(), torch.enable_grad():
        shared = torch.tensor(start, dtype=torch.float32, requires_grad=True)
        optimiser = torch.optim.Adam([shared])
        for step in range(_STEPS):
            optimiser.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS) / len(start) ** 0.5
            batch = rng.choice(len(labels), min(len(labels), _BATCH_ROWS), replace=False)
            optimiser.zero_grad()
            _loss(after[batch] @ shared, before[batch], labels[batch], keep_neighbours).backward()
            optimiser.step()
    return shared.detach().numpy().astype(float)
