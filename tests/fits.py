"""One small simulated case per preset, fitted at most once per test run and shared by all tests."""

import os
import pickle
from functools import cache, partial
from pathlib import Path

import numpy as np
from contracts import take_snapshot

import cogdiag as cd
from cogdiag.models import registry
from cogdiag.models.classification import rules

PATTERNS = [
    [1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 1, 1],
    [1, 0, 1, 0], [0, 1, 0, 1],
]  # fmt: skip
Q = cd.QMatrix(
    tuple(f"i{j}" for j in range(16)), ("a", "b", "c", "d"), np.array(PATTERNS * 2, dtype=float)
)
COMPONENTS = {"first": ["a", "b"], "second": ["c", "d"]}
ANALOGY = {"global": ["rot_fig", "rot_trap", "reflection"], "local": ["subt_seg", "mov_point"]}
RULES = {"rule_difficulty": [0.6, -0.5, 0.4, 0.8], "intercept": -0.6}
TWO_TRAITS = RULES | {"discrimination": 1.5, "trait_correlation": 0.4}
SKILLS = {"guessing": 0.2, "slip": 0.15}
CLASSES = SKILLS | {"class_weight": np.linspace(1, 2, 16)}
PAIRS = SKILLS | {
    "attribute_main_effect": [0.5, 0.2, -0.2, -0.4],
    "attribute_interaction": [0.9, 0.2, 0.5, 0.0, 0.7, 0.4],
}
ABILITY = SKILLS | {"attribute_slope": 1.5, "attribute_difficulty": [-0.5, 0, 0.3, 0.6]}
TIMES = ABILITY | {"time_intensity": np.linspace(2, 3.5, 16), "time_precision": 2.0}
COUNTS = {"visual_intensity": np.linspace(1.5, 4, 16)[::-1], "fixation_shape": 5.0}
PERSONS = np.array([[1, -0.2, 0.15], [-0.2, 0.25, -0.15], [0.15, -0.15, 0.2]])

# The model of each preset, and the true values that are not left to the prior.
CASES = {
    "rasch": (lambda: cd.Rasch(Q), {"difficulty": np.linspace(-1.5, 1.5, 16), "trait_sd": 1.2}),
    "lltm": (lambda: cd.LLTM(Q), RULES | {"trait_sd": 1.2}),
    "lltm-2pl": (lambda: cd.LLTM2PL(Q), RULES | {"discrimination": np.linspace(0.8, 1.8, 16)}),
    "mltm-d": (lambda: cd.MLTMD(Q, COMPONENTS), TWO_TRAITS),
    "gmltm-d": (lambda: cd.GMLTMD(Q, COMPONENTS), TWO_TRAITS | {"guessing": 0.13}),
    "mltm": (
        lambda: cd.MLTM(subtasks=["image", "match"], subtask_q={"image": Q}),
        RULES | {"application": 0.9, "guessing": 0.2, "trait_sd": 1.0, "trait_correlation": 0.4},
    ),
    "dina": (lambda: cd.DINA(Q), PAIRS),
    "dino": (lambda: cd.DINO(Q, profiles="saturated"), CLASSES),
    "gdina": (lambda: cd.GDINA(Q), PAIRS),
    "ho-dina": (lambda: cd.HODINA(Q), ABILITY),
    "jrt-dina": (lambda: cd.JRTDINA(Q), TIMES | {"person_covariance": PERSONS[:2, :2]}),
    "mj-dina": (lambda: cd.MJDINA(Q), TIMES | COUNTS | {"person_covariance": PERSONS}),
}

# An item rule that no preset uses gets a case too, so that a new one needs no test of its own.
_PRESET_RULES = {getattr(preset, "rule", None) for preset in registry.PRESETS.values()}
RULE_CASES = {
    f"rule-{name}": (partial(cd.DINA, Q, rule=name), PAIRS)
    for name in rules.RULES
    if name not in _PRESET_RULES
}
ALL_CASES = CASES | RULE_CASES


@cache
def simulated(preset, persons=400):
    model, truth = ALL_CASES[preset]
    return cd.simulate(model(), persons, parameters=truth, seed=1)


def fitted(preset, method="nuts"):
    return _fitted(preset, method)


@cache
def _fitted(preset, method):
    case = simulated(preset)
    make = partial(cd.fit, case.model, case.data, method=method, seed=1)
    return _shared(preset, make) if method == "nuts" else make()


@cache
def published(folder, name):
    """A published model's fit to the real analogy data in `folder`."""
    preset = {"lltm": cd.LLTM, "mltm-d": cd.MLTMD, "gmltm-d": cd.GMLTMD}[name]
    model = preset(folder / "q.csv", ANALOGY if preset.multicomponent else None, published=True)
    return _shared(f"analogy-{name}", partial(cd.fit, model, folder / "responses.csv"))


def _shared(name, make):
    """What another process of this test run has fitted is not fitted again."""
    path = Path(os.environ["COGDIAG_TEST_RUN"], f"{name}.nc")
    if path.exists():
        return cd.load(path)
    fit = make()
    path.with_suffix(f".{os.getpid()}").write_bytes(pickle.dumps(take_snapshot(fit)))
    path.with_suffix(f".{os.getpid()}").replace(path.with_suffix(".pickle"))
    fit.save(path)
    return fit


def load_snapshot(preset, method):
    """Return `take_snapshot` of the fit as fitting gave it, though `fitted` may have loaded it."""
    fit = fitted(preset, method)
    if method != "nuts":
        return take_snapshot(fit)
    return pickle.loads(Path(os.environ["COGDIAG_TEST_RUN"], f"{preset}.pickle").read_bytes())
