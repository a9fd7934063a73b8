"""A made-up census, in which a category gives sex away."""

import numpy as np
import pandas as pd


def census(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    is_man = rng.random(rows) < 0.6
    role = np.where(rng.random(rows) < 0.6, np.where(is_man, "husband", "wife"), "single")
    jobs = ["clerk", "driver", "nurse", "?", "diver"]
    return pd.DataFrame(
        {
            "id": np.arange(rows) + 100 * seed,
            "age": rng.integers(18, 80, rows),
            "role": role,
            "sex": np.where(is_man, "Male", "Female"),
            "hours": np.round(rng.normal(36 + 4 * is_man, 8), 1),
            "job": rng.choice(jobs, rows, p=[0.4, 0.3, 0.2, 0.095, 0.005]),
            "wage": np.round(rng.normal(30_000, 5000, rows), 2),
        }
    )
