"""With an unlabelled Q, a fit keeps the labels of the responses."""

import pandas as pd
import pytest
from fits import Q, simulated

import cogdiag as cd

LABELS = [f"task_{letter}" for letter in "abcdefghijklmnop"]


@pytest.mark.parametrize(("preset", "name"), [(cd.LLTM, "lltm"), (cd.DINA, "dina")])
@pytest.mark.parametrize("is_selected", [False, True])
def test_fit_scores_its_own_file_in_any_column_order(preset, name, is_selected, tmp_path):
    responses = pd.DataFrame(simulated(name).data.responses, columns=LABELS)
    data = cd.read_assessment(responses)
    fit = cd.fit(preset(Q.weights), data.select(None) if is_selected else data, method="ml")
    assert list(fit.model.items) == LABELS
    assert set(LABELS) <= set(fit.parameters()["name"])
    assert cd.audit(preset(Q.weights), responses).items["item"].tolist() == LABELS
    fit.save(tmp_path / "fit.nc")
    for each in (fit, cd.load(tmp_path)):
        scores = cd.score(each, responses[LABELS[::-1]])
        pd.testing.assert_frame_equal(scores, fit.persons(), atol=1e-4)


def test_subtask_model_keeps_the_labels():
    data = simulated("mltm").data
    model = cd.MLTM(subtasks=["image", "match"], subtask_q={"image": Q.weights})
    assert cd.fit(model, data, method="ml").model.items == Q.items
