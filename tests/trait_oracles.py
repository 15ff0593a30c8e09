"""Slow, plain statements of the componential likelihoods, sharing no code with the package."""

import itertools

import numpy as np
from scipy.special import expit, logsumexp


def trait_grid(parameters, points):
    """Gauss-Hermite nodes of the traits' normal distribution, and their weights."""
    sd = parameters["trait_sd"]
    covariance = parameters["trait_correlation"] * np.outer(sd, sd)
    x, w = np.polynomial.hermite_e.hermegauss(points)
    index = np.array(list(itertools.product(range(points), repeat=len(sd))))
    return x[index] @ np.linalg.cholesky(covariance).T, (w[index] / w.sum()).prod(1)


def chance(parameters, theta, j):
    knows = np.ones(len(theta))
    for m in range(theta.shape[1]):
        a, b = parameters["discrimination"][j, m], parameters["difficulty"][j, m]
        if a != 0:
            knows = knows * expit(a * (theta[:, m] - b))
    return parameters["guessing"][j] + (1 - parameters["guessing"][j]) * knows


def componential(parameters, responses, points=60):
    """Each person's marginal log-likelihood and posterior mean."""
    theta, weights = trait_grid(parameters, points)
    chances = [
        np.clip(chance(parameters, theta, j), 1e-300, 1 - 1e-16) for j in range(responses.shape[1])
    ]
    logliks, means = [], []
    for row in responses:
        joint = np.log(weights)
        for p, y in zip(chances, row, strict=True):
            if y >= 0:
                joint = joint + np.log(p if y else 1 - p)
        logliks.append(logsumexp(joint))
        means.append(np.exp(joint - logliks[-1]) @ theta)
    return np.array(logliks), np.array(means)


def whitely(parameters, whole, parts, points=40):
    """Sums over every way that an item's unscored subtasks could have gone."""
    theta, weights = trait_grid(parameters, points)
    logliks = []
    for n, row in enumerate(whole):
        joint = weights
        for j, y in enumerate(row):
            p, total = expit(theta - parameters["difficulty"][j]), 0
            seen = [table[n, j] for table in parts]
            for x in itertools.product(*[[0, 1] if s < 0 else [s] for s in seen]):
                right = parameters["application" if all(x) else "guessing"]
                answer = 1 if y < 0 else right if y else 1 - right
                total = total + answer * np.where(x, p, 1 - p).prod(1)
            joint = joint * total
        logliks.append(np.log(joint.sum()))
    return np.array(logliks)
