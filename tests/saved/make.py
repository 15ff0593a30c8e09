"""Writes small fits of simulated data in the current saved format: `python tests/saved/make.py`.

Run it once for each new format. It refuses to replace a folder, since old files are the test.
"""

from pathlib import Path

import numpy as np

import cogdiag as cd
from cogdiag.fitting.storage import FORMAT_VERSION
from cogdiag.inference import maximum_likelihood

ITEMS = tuple(f"i{j}" for j in range(9))
Q = cd.QMatrix(ITEMS, ("a", "b"), np.array([[1.0, 0], [0, 1], [1, 1]] * 3))
SKILLS = {"guessing": 0.2, "slip": 0.15}
TRAITS = {"rule_difficulty": [-0.5, 0.3], "discrimination": 1.5, "guessing": 0.13}
SUBTASKS = {"application": 0.9, "guessing": 0.2, "trait_sd": 1.0, "trait_correlation": 0.4}
PROCESS = {
    "attribute_slope": 1.5,
    "attribute_difficulty": [-0.5, 0.3],
    "time_intensity": np.linspace(2, 3.5, 9),
    "time_precision": 2.0,
    "visual_intensity": np.linspace(3, 1.5, 9),
    "fixation_shape": 5.0,
    "person_covariance": np.array([[1, -0.2, 0.15], [-0.2, 0.25, -0.15], [0.15, -0.15, 0.2]]),
}
CASES = [
    (cd.GMLTMD(Q, {"first": ["a"], "second": ["b"]}), TRAITS, "nuts"),
    (cd.MLTM(Q, subtasks=["image", "match"]), SUBTASKS | {"intercept": -0.5}, "nuts"),
    (cd.GDINA(Q), SKILLS | {"class_weight": [3, 2, 2, 3]}, "ml"),
    (cd.MJDINA(Q), SKILLS | PROCESS, "nuts"),
]

if __name__ == "__main__":
    folder = Path(__file__).parent / f"format-{FORMAT_VERSION}"
    folder.mkdir()
    maximum_likelihood.DRAWS = 40  # the usual number would make the file large
    for model, truth, method in CASES:
        data = cd.simulate(model, 150, parameters=truth, seed=1).data
        fit = cd.fit(model, data, method=method, chains=2, draws=10)
        fit.save(folder / f"{model.name}.nc")
        if model.name == "gmltm-d":
            fit.save(folder / f"{model.name}-shared.nc", persons=False)
