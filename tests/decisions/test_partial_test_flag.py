"""A score is flagged where it rests on fewer answers than the fit's persons gave."""

import pandas as pd
import pytest
from fits import fitted

import cogdiag as cd

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("preset", ["lltm", "dina"])
def test_absent_columns_and_blank_cells_are_flagged_alike(preset):
    fit = fitted(preset, "ml")
    frame = pd.DataFrame(fit.data.responses, columns=fit.data.items).astype(float)
    frame.iloc[0] = frame.iloc[:, 10:] = float("nan")
    frame.insert(0, "person", fit.data.persons)
    blank, absent = cd.score(fit, frame), cd.score(fit, frame.iloc[:, :11])
    assert absent["flag"].tolist() == ["no answers"] + ["partial test"] * 399
    pd.testing.assert_frame_equal(blank, absent)


def test_a_whole_booklet_is_not_flagged_whoever_else_is_in_the_file():
    data = cd.simulate(fitted("lltm", "ml"), 400, booklets=4).data
    fit = cd.fit(fitted("lltm", "ml").model, data, method="ml")
    assert (fit.persons()["flag"] == "").all()
    first = pd.DataFrame(data.responses[:1], columns=data.items).mask(lambda cells: cells < 0)
    first = first.dropna(axis=1).assign(person="a")
    assert cd.score(fit, first)["flag"].tolist() == [""]
    assert cd.score(fit, first.iloc[:, 2:])["flag"].tolist() == ["partial test"]
