"""Coordinates for a component's coefficients that do not depend on how Q is coded."""

from typing import NamedTuple

import numpy as np

from cogdiag.models.componential.design import Component, spanning


class StandardizedDesign(NamedTuple):
    """`design @ x` equals `component.design @ (to_raw @ x)` on the component's items.

    A term's coordinate is the effect of one SD of its column. The baseline's coordinate is the
    difficulty of the average item.
    """

    design: np.ndarray
    to_raw: np.ndarray


def standardize_design(component: Component) -> StandardizedDesign:
    """Centre and scale the columns of the component's design over its items.

    Centring needs a baseline to absorb the means. Where several rules span the intercept together
    (one-hot coding), they are the baseline: they are scaled only, and the others are centred.
    """
    raw = component.design[component.needs]
    ones = np.ones(len(raw))
    is_constant = np.ptp(raw, axis=0) == 0
    baseline = np.flatnonzero(is_constant) if is_constant.any() else spanning(raw, ones)
    columns = raw.copy()
    if baseline is not None:
        columns = _center_interactions(component, raw)
        columns -= columns.mean(0)
        columns[:, baseline] = raw[:, baseline]
    scale = np.where(is_constant, raw[0], columns.std(0))
    columns /= np.where(scale == 0, 1, scale)
    norms = np.maximum(np.linalg.norm(raw, axis=0), 1e-300)
    to_raw = np.linalg.lstsq(raw / norms, columns)[0] / norms[:, None]
    design = np.zeros_like(component.design)
    design[component.needs] = columns
    return StandardizedDesign(design, to_raw)


def _center_interactions(component: Component, raw: np.ndarray) -> np.ndarray:
    """Return `raw` with each interaction as the product of its centred rules.

    A raw product changes when one of its rules is shifted. It is kept only if the centred one
    has lower-order products that are not terms of the model.
    """
    rule_count = len(component.rules)
    centered = dict(zip(component.rules, (raw - raw.mean(0)).T[:rule_count], strict=True))
    columns = raw.copy()
    for index, product in enumerate(component.weights_of(centered).T[rule_count:], rule_count):
        if spanning(raw, product) is not None:
            columns[:, index] = product
    return columns
