"""What the data alone show to be amiss: doubtful items, and booklets that nothing links."""

import numpy as np
import pandas as pd

from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import listing
from cogdiag.models.audit.classical import blocks
from cogdiag.models.audit.findings import Finding


def find_linked_item_groups(data: Assessment) -> list[np.ndarray]:
    """Return a mask of items for each connected component of the answered items.

    Two items are connected if a person answered both. The groups are in the order of their first
    items.
    """
    item_count, edges = len(data.items), []
    for rows in blocks(data):
        answered = np.any([t[rows] >= 0 for t in (data.responses, *data.subtasks.values())], axis=0)
        if answered.all(1).any():
            return [np.full(item_count, True)]
        # Joining each person's items to their first one gives the same components with few edges.
        persons, items = np.nonzero(answered)
        edges.append(np.unique(answered.argmax(1)[persons] * item_count + items))

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first_items, items = np.divmod(np.concatenate(edges), item_count)
    graph = coo_array((np.ones(len(items)), (first_items, items)), (item_count, item_count))
    labels = connected_components(graph, directed=False)[1]
    return [labels == label for label in dict.fromkeys(labels[np.unique(items)])]


def inspect(data: Assessment, statistics: pd.DataFrame) -> list[Finding]:
    items, groups = np.array(data.items, dtype=object), find_linked_item_groups(data)
    doubts = {
        "unanswered_items": (
            ~np.any([np.full(len(items), False), *groups], axis=0),
            "No one answered {}: the data say nothing about those items.",
            "Collect answers, or leave them out.",
        ),
        "constant_items": (
            statistics["proportion_correct"].isin([0, 1]).to_numpy(),
            "Everyone gave the same answer to {}, which then tells no persons apart.",
            "Check the answer key, and that the items suit these persons.",
        ),
        "reversed_items": (
            (statistics["item_rest_upper"] < 0).to_numpy(),
            "Persons who do better on the rest of the test do worse on {}.",
            "Check the answer key.",
        ),
    }
    found = [
        Finding(kind, tuple(items[which]), problem.format(listing(items[which])), advice=advice)
        for kind, (which, problem, advice) in doubts.items()
        if which.any()
    ]
    if len(groups) > 1:
        firsts = tuple(items[group][0] for group in groups)
        problem = (
            f"The items fall into {len(groups):,} booklets that no item or person links, starting "
            f"at {listing(firsts)}. Their scores compare only if the groups that took them were "
            "equally able, or if rules explain the items' difficulties."
        )
        advice = "Give some items of one booklet to those who take each of the others."
        found.append(Finding("unlinked_booklets", firsts, problem, advice=advice))
    return found
