"""The regression terms of the rules, and Melià's correction of the two products.

Scores have shape (subtask, row). Every term is a linear combination of one basis:

    1,  X_1 … X_K,  Π X_k (conjunctive),  1 − Π (1 − X_k) (disjunctive)

`moments` is the matrix of the basis's mean cross-products.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

INTERCEPT = "intercept"
CONJUNCTIVE = "conjunctive"
DISJUNCTIVE = "disjunctive"
PRODUCTS = (CONJUNCTIVE, DISJUNCTIVE)

# A term is linearly dependent if its residual is below this fraction of its sum of squares.
_RANK_TOLERANCE = 1e-10
_BLOCK_SIZE = 8192


def find_term_indices(terms: tuple[str, ...], subtasks: tuple[str, ...]) -> list[int]:
    """Return the index of each of `terms` in the basis of `subtasks`."""
    return [(INTERCEPT, *subtasks, *PRODUCTS).index(term) for term in terms]


def build_basis(scores: np.ndarray) -> np.ndarray:
    """Return the basis, of shape (K + 3, row), for `scores` of shape (K, row)."""
    basis = np.ones((len(scores) + 3, scores.shape[1]))
    for block in split_into_blocks(scores.shape[1]):
        basis[1:-2, block] = x = scores[:, block]
        basis[-2:, block] = x.prod(axis=0), 1 - (1 - x).prod(axis=0)
    return basis


def split_into_blocks(row_count: int) -> list[slice]:
    """Return consecutive row slices that are small enough for the CPU cache."""
    return [slice(start, start + _BLOCK_SIZE) for start in range(0, row_count, _BLOCK_SIZE)]


def compute_moments(basis: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return the weighted mean cross-product of each pair of basis terms."""
    blocks = split_into_blocks(len(weight))
    return sum((basis[:, b] * weight[b]) @ basis[:, b].T for b in blocks) / weight.sum()


def select_independent(moments: np.ndarray, indices: Iterable[int]) -> list[int]:
    """Return the `indices` whose terms are linearly independent of those listed before them."""
    residual = moments.copy()
    independent = []
    for index in indices:
        if residual[index, index] > _RANK_TOLERANCE * moments[index, index]:
            independent.append(index)
            residual -= np.outer(residual[index], residual[index]) / residual[index, index]
    return independent


def compute_correction(moments: np.ndarray) -> np.ndarray:
    """Return the corrected conjunctive and disjunctive terms as weights, of shape (2, basis).

    Each product is residualized on the subtasks. With two subtasks the constant is Melià's:

        AB* = (A − c_b)(B − c_a)        AB** = 1 − (1 − A − c_b′)(1 − B − c_a′)

    With three or more no such factorization exists, and the terms are the zero-mean residuals.
    """
    coefficients = np.linalg.solve(moments[:-2, :-2], moments[:-2, -2:]).T
    weights = np.hstack([-coefficients, np.eye(2)])
    slopes = coefficients[:, 1:]
    if slopes.shape[1] == 2:
        weights[0, 0] = slopes[0].prod()
        weights[1, 0] = 1 - (1 - slopes[1]).prod()
    return weights


def tabulate_collinearity(subtasks: tuple[str, ...], moments: np.ndarray) -> pd.DataFrame:
    """Return the columns stage, term, vif and r_NAME per term, omitting a redundant product."""
    indices = np.array(select_independent(moments, range(len(moments)))[1:])
    terms = [(*subtasks, *PRODUCTS)[index - 1] for index in indices]
    basis_covariance = moments - np.outer(moments[0], moments[0])
    before = np.eye(len(moments))
    after = np.vstack([before[:-2], compute_correction(moments)])
    tables = []
    for stage, transform in (("before", before[indices]), ("after", after[indices])):
        covariance = transform @ basis_covariance @ transform.T
        correlation = covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
        columns = {
            f"r_{term}": row.round(12) + 0.0 for term, row in zip(terms, correlation, strict=True)
        }
        vif = np.diag(np.linalg.inv(correlation))
        tables.append(pd.DataFrame({"stage": stage, "term": terms, "vif": vif} | columns))
    return pd.concat(tables, ignore_index=True)
