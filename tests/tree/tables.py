"""Small tables that several tests use."""

import numpy as np
import pandas as pd


def _table(target, **columns):
    return pd.DataFrame({name: list(values) for name, values in columns.items()}), list(target)


def loans():
    """Li Hang's table 5.1."""
    return _table(
        "001100011111110",
        age="YYYYYMMMMMOOOOO",
        job="001100010000110",
        house="000100011111000",
        credit="FGGFFFGGEEEGGEF",
    )


def weather():
    """Quinlan's."""
    return _table(
        "00111010111110",
        outlook="SSORRROSSRSOOR",
        temperature="HHHMCCCMCMMMHM",
        humidity="HHHHNNNHNNNHNH",
        windy="01000110001101",
    )


CODES = {2: 3, 3: 5}


def mixed(seed, n_rows=120, missing=0.1, n_classes=3):
    """Two columns of numbers with ties, zeros and both signs; the CODES; and noisy classes."""
    rng = np.random.default_rng(seed)
    numbers = rng.integers(-8, 9, n_rows) / 2, rng.normal(size=n_rows) * (rng.random(n_rows) < 0.7)
    X = np.column_stack([*numbers, *(rng.permutation(n_rows) % size for size in CODES.values())])
    score = X[:, 0] / 2 + X[:, 1] * (X[:, 2] - 1) + X[:, 3] % 2 + rng.normal(0, 0.8, n_rows)
    X[rng.random(X.shape) < missing] = np.nan
    return X, score.argsort().argsort() * n_classes // n_rows
