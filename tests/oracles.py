"""Plain, dense versions of the mathematics, which share no code with the library."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression


def blobs(rows=400, dimensions=12, classes=2, seed=0):
    """Classes with different means, in correlated noise."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    mixing = (
        np.eye(dimensions) + rng.normal(size=(dimensions, dimensions)) / np.sqrt(dimensions) / 2
    )
    noise = rng.normal(size=(rows, dimensions)) @ mixing * np.linspace(2, 0.5, dimensions)
    return noise + 1.5 * rng.normal(size=(classes, dimensions))[y] + 3, y


def hard_blobs():
    """One huge column makes the players circle at first, so that some rounds are setbacks."""
    X, y = blobs(classes=5)
    X[:, 0] *= 1e6
    return X, np.where(np.arange(len(y)) < 100, 0, y)


def cross_covariance(X, y):
    y = np.asarray(y)
    Z = y.reshape(len(y), -1) if y.dtype.kind == "f" else pd.get_dummies(y).to_numpy(float)
    X = np.asarray(X, float)
    return (X - X.mean(0)).T @ (Z - Z.mean(0)) / len(X)


def gap(P, X, y):
    M, deviation = cross_covariance(X, y), np.asarray(X, float).std(0)[:, None]
    deviation[deviation == 0] = np.inf
    return max(np.linalg.norm(P @ M / s) / np.linalg.norm(M / s) for s in (1, deviation))


def removing(directions):
    basis = np.linalg.qr(directions)[0]
    return np.eye(len(basis)) - basis @ basis.T


def truncated_svd(X, y, rank):
    return removing(np.linalg.svd(cross_covariance(X, y))[0][:, :rank])


def probe(X, y, X_test=None, y_test=None):
    model = LogisticRegression(max_iter=2000).fit(X, y)
    return model.score(X, y) if X_test is None else model.score(X_test, y_test)


def fantope(A, rank):
    values, vectors = np.linalg.eigh((A + A.T) / 2)
    low, high = values.min() - 1, values.max()
    for _ in range(100):
        shift = (low + high) / 2
        low, high = (shift, high) if np.clip(values - shift, 0, 1).sum() > rank else (low, shift)
    return vectors * np.clip(values - shift, 0, 1) @ vectors.T
