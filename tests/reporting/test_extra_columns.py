"""An extra column of the responses changes no examinee's page and no diagnosis."""

from dataclasses import replace

import pandas as pd
import pytest
from fits import fitted

import cogdiag as cd

RESERVED_NAMES = (
    "strategy", "profile", "flag", "ability", "ability_sd", "speed", "answered", "person",
    "impulsive_probability", "a_mastery", "a_rests_on_prior", "verdict", "probability",
)  # fmt: skip


@pytest.mark.parametrize("value", ["guess", "impulsive", 1])
@pytest.mark.parametrize("preset", ["lltm", "dina", "jrt-dina"])
def test_extra_columns_change_no_page(preset, value, tmp_path):
    fit = fitted(preset, "ml")
    data = fit.data.take(slice(3))
    extras = pd.DataFrame(dict.fromkeys(RESERVED_NAMES, value), index=data.persons)
    with_extras = replace(data, extras=extras)
    expected_paths = cd.report_persons(fit, tmp_path / "expected", new=data)
    actual_paths = cd.report_persons(fit, tmp_path / "actual", new=with_extras)
    for actual, expected in zip(actual_paths, expected_paths, strict=True):
        assert actual.read_bytes() == expected.read_bytes()
    assert cd.diagnose(fit, with_extras).mastery.equals(cd.diagnose(fit, data).mastery)
