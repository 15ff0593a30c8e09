"""Simulation-based calibration of each model, and of an engine with a bug planted in it."""

import argparse
from contextlib import nullcontext
from dataclasses import dataclass
from unittest import mock

import numpy as np

import cogdiag as cd
from cogdiag.numerics.constraints import Probability
from places import BUILD
from tables import fixed, show

PATTERNS = ["1000", "0100", "1100", "0010", "0001", "0011", "1010", "0101", "1001", "0110"]
SKILLS = ["100", "010", "001"] * 2 + ["110", "101", "011", "111"]
# MJ-DINA's default priors follow the data, and its published ones give counts that overflow.
REALISTIC = {
    "attribute_difficulty": "normal(0, 2)",
    "item_intercept_mean": "normal(-1.1, 0.5)",
    "item_interaction_mean": "normal(2.2, 0.5)",
    "time_intensity_mean": "normal(2.5, 0.5)",
    "visual_intensity_mean": "normal(3, 0.5)",
    "item_covariance": "inverse_wishart(12, 2)",
    "time_variance": "inverse_gamma(6, 1.5)",
    "fixation_shape": "inverse_gamma(6, 40)",
    "person_scale": "gamma(4, 12)",
    "person_loading": "normal(0, 0.3)",
}
COMPONENTS = {"first": ["a", "b"], "second": ["c", "d"]}


def q_matrix(patterns: list[str]) -> cd.QMatrix:
    weights = np.array([list(pattern) for pattern in patterns], dtype=float)
    items = tuple(f"item{j + 1}" for j in range(len(patterns)))
    return cd.QMatrix(items, tuple("abcd"[: weights.shape[1]]), weights)


@dataclass(frozen=True)
class WithoutJacobian(Probability):
    def constrain(self, x, shape):
        return super().constrain(x, shape)[0], 0.0


def planted():
    """The guessing parameters lose the Jacobian of their logistic map, in this process."""
    return mock.patch("cogdiag.models.componential.model.Probability", WithoutJacobian)


CASES = {
    "lltm": lambda: cd.LLTM(q_matrix(PATTERNS)),
    "gmltm-d": lambda: cd.GMLTMD(q_matrix(PATTERNS), COMPONENTS),
    "gmltm-d-published": lambda: cd.GMLTMD(q_matrix(PATTERNS), COMPONENTS, published=True),
    "mltm": lambda: cd.MLTM(subtasks=["image", "match"], subtask_q={"image": q_matrix(PATTERNS)}),
    "ho-dina": lambda: cd.HODINA(q_matrix(SKILLS)),
    "mj-dina": lambda: cd.MJDINA(q_matrix(SKILLS), priors=REALISTIC, screen_process=False),
    "planted": lambda: cd.GMLTMD(q_matrix(PATTERNS), COMPONENTS, published=True),
}


def calibrate(case: str, arguments: argparse.Namespace) -> dict[str, object]:
    with planted() if case == "planted" else nullcontext():
        study = cd.study(
            CASES[case](),
            arguments.persons,
            arguments.replications,
            kind="calibration",
            chains=2,
            draws=arguments.draws,
            workers=1 if case == "planted" else arguments.workers,
            out=BUILD / "studies" / f"calibration-{case}",
            progress=True,
        )
    tests, runs = study.calibration, study.replications
    worst = tests.loc[tests["p_value"].idxmin()]
    return {
        "Model": case,
        "Replications": str(len(runs)),
        "Failed": str((runs["status"] == "failed").sum()),
        "Converged": str((runs["status"] == "converged").sum()),
        "Median smallest ESS": runs["min_ess"].median(),
        "Quantities": str(len(tests)),
        "Least uniform": f"{worst['parameter']} {worst['name']}",
        "Adjusted p": worst["p_adjusted"],
        "Coverage": fixed(study.recovery["coverage"].mean(), 3),
        "Passes": study.calibrated,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--persons", type=int, default=100)
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--draws", type=int, default=1000, help="in each of two chains")
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    show("Simulation-based calibration", [calibrate(case, arguments) for case in arguments.cases])


if __name__ == "__main__":
    main()
