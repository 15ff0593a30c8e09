"""The parameter table, in the parts that pages and the terminal show apart."""

from typing import NamedTuple

import pandas as pd

from cogdiag.fitting.result import Fit

_TECHNICAL = (
    "class_weight",
    "attribute_main_effect",
    "attribute_interaction",
    "attribute_interaction_mean",
    "attribute_interaction_sd",
    "item_mean",
    "item_covariance",
    "item_correlation",
    "person_covariance",
)


class Parts(NamedTuple):
    """`technical` rows are for specialists, or too many for a column of the item table."""

    general: pd.DataFrame
    by_item: pd.DataFrame
    technical: pd.DataFrame


def parts(fit: Fit) -> Parts:
    table, items = fit.parameter_table, fit.model.items
    kinds = table.groupby("parameter")
    of_item = kinds["name"].transform(lambda names: names.isin(items).all()).astype(bool)
    of_item &= table["parameter"] != "rule_difficulty"  # a rule may share an item's name
    technical = table["parameter"].isin(_TECHNICAL)
    technical |= of_item & ~table["component"].isin(["", *fit.model.traits])
    return Parts(table[~of_item & ~technical], table[of_item & ~technical], table[technical])
