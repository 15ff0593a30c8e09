"""Whether a Q-matrix tells skill profiles apart.

For DINA and DINO these are the three conditions that together identify the model: an item of its
own for each attribute, three items for each, and distinct columns among the other items.
"""

from collections import defaultdict

import numpy as np

from cogdiag.data.labels import counted, listing, quoted
from cogdiag.data.qmatrix import QMatrix
from cogdiag.models.audit.findings import ENOUGH_ITEMS, Finding
from cogdiag.models.classification.structure import Structure


def inspect(q: QMatrix, like: Structure) -> list[Finding]:
    """Judge `q` under the item rule of `like`, whose classes are reused if it is its own Q."""
    needs = q.weights > 0
    has_own = needs[needs.sum(1) == 1].any(0)
    structure = like if q is like.q else Structure(q, like.rule)
    found = [] if has_own.all() else _alike_profiles(structure)
    found += _few_items(q)
    if not like.rule.two_groups:
        return found + _twins(q.rules, needs, "")
    if not has_own.all():
        return found
    own = (needs & (needs.sum(1) == 1)[:, None]).argmax(0)
    return found + _twins(q.rules, np.delete(needs, own, axis=0), ", but for one item each")


def _alike_profiles(structure: Structure) -> list[Finding]:
    sizes = structure.maps.class_size
    if sizes.max() == 1:
        return []
    names = tuple(np.array(structure.attributes)[structure.open_attributes.any(0)].tolist())
    problem = (
        f"No response can tell some profiles apart: there are {len(sizes):,} classes for "
        f"{sizes.sum():,} profiles, the largest holding {sizes.max():,}. For persons in such a "
        f"class, mastery of {listing(names, 16)} may rest on the prior alone."
    )
    return [Finding("alike_profiles", names, problem, tuple({name: 1.0} for name in names))]


def _few_items(q: QMatrix) -> list[Finding]:
    return [
        Finding(
            "few_items",
            (name,),
            f"Attribute {quoted(name)} is in {counted(items, 'item')}, and it takes {ENOUGH_ITEMS} "
            "to tell its mastery from guessing and slipping.",
            ({name: 1.0},) * (ENOUGH_ITEMS - items),
        )
        for name, items in zip(q.rules, (q.weights > 0).sum(0).tolist(), strict=True)
        if items < ENOUGH_ITEMS
    ]


def _twins(attributes: tuple[str, ...], needs: np.ndarray, exception: str) -> list[Finding]:
    groups = defaultdict(list)
    for name, column in zip(attributes, needs.T, strict=True):
        if column.any():
            groups[column.tobytes()].append(name)
    return [
        Finding(
            "twin_attributes",
            tuple(names),
            f"Attributes {listing(names, 16)} are always required together{exception}, so how "
            "many persons master each can't be determined.",
            tuple({name: 1.0} for name in names[1:]),
        )
        for names in groups.values()
        if len(names) > 1
    ]
