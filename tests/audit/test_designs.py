"""What the audit finds in a Q-matrix, and that its rows mend it."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from fits import CASES, Q, simulated
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from statsmodels.stats.outliers_influence import variance_inflation_factor

import cogdiag as cd
from cogdiag.cli.app import main
from cogdiag.studies.examples.assembly import ATTRIBUTES, ITEMS

PAPER = np.array([list(item[0]) for item in ITEMS], dtype=float)


def matrix(weights, rules="abcdef"):
    weights = np.array(weights, dtype=float)
    items = tuple(f"i{j}" for j in range(len(weights)))
    return cd.QMatrix(items, tuple(rules[: weights.shape[1]]), weights)


def extended(q, audit):
    both = pd.concat([q.to_frame(), audit.additions])
    return cd.QMatrix(tuple(both.index), q.rules, both.to_numpy())


def kinds(audit):
    return [finding.kind for finding in audit.findings]


@st.composite
def designs(draw, weights=(1,)):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.integers(2, 40)), draw(st.integers(2, 6))
    used = rng.random(shape) < draw(st.sampled_from([0.3, 0.6, 0.9]))
    used[rng.random(shape[0]) < draw(st.sampled_from([0, 0.9, 1])), :2] = True
    used = used[used.any(1)]
    assume(used.any(0).all())
    return matrix(used * rng.choice(weights, used.shape))


@pytest.mark.parametrize("preset", CASES)
def test_a_sound_design_passes(preset):
    case = simulated(preset)
    audit = cd.audit(CASES[preset][0](), case.data)
    assert audit.passed and audit.additions.empty and len(audit.items) == 16


def test_the_mj_dina_papers_q():
    q = matrix(PAPER, ATTRIBUTES)
    audit = cd.audit(cd.MJDINA(q))
    assert "11 classes for 32 profiles, the largest holding 20" in audit.findings[0].problem
    assert (len(audit.classes), audit.classes["profiles"][0]) == (11, 20)
    np.testing.assert_array_equal(audit.additions, np.eye(5))
    mended = cd.audit(cd.MJDINA(extended(q, audit)))
    assert mended.passed and len(mended.classes) == 32


@pytest.mark.parametrize(
    ("published", "kept"),
    [(True, ["rot_fig:rot_trap", "rot_trap:reflection"]), (False, ["rot_fig:rot_trap"])],
)
def test_the_analogy_interactions(published, kept, real_data):
    parts = {"global": "rot_fig,rot_trap,reflection", "local": "subt_seg,mov_point"}
    model = cd.GMLTMD(real_data / "analogy/q.csv", parts, interactions="all", published=published)
    left_out = {n.split('"')[1]: n for n in cd.audit(model).notes if n.startswith("Interaction")}
    assert left_out["subt_seg:mov_point"].endswith('spanned by "subt_seg".')
    assert "no item needs these rules together" in left_out["rot_fig:reflection"]
    assert len(left_out) == 4 - len(kept)
    assert [t for c in model.difficulties.components for t in c.terms if ":" in t] == kept


@settings(max_examples=60)
@given(designs(), st.sampled_from([cd.DINA, cd.DINO, cd.GDINA]))
def test_added_rows_mend_any_classification_design(q, preset):
    assert cd.audit(preset(extended(q, cd.audit(preset(q))))).passed


@given(designs())
def test_classes_match_enumeration(q):
    profiles = itertools.product([0, 1], repeat=len(q.rules))
    ideal = pd.Series([str((np.array(p) >= q.weights).all(1)) for p in profiles]).value_counts()
    audit = cd.audit(cd.DINA(q))
    assert audit.classes["profiles"].tolist() == ideal.tolist()
    assert ("alike_profiles" in kinds(audit)) == (ideal.max() > 1)


@settings(max_examples=150)
@given(designs() | designs((1, 2, -0.5)), st.booleans(), st.booleans(), st.booleans())
def test_added_rows_mend_any_componential_design(q, published, split, interactions):
    def model(q):
        parts = {"x": q.rules[:2], "y": q.rules[2:]} if split and len(q.rules) > 2 else None
        return cd.MLTMD(q, parts, published=published, interactions=["a:b"] * interactions)

    mended = model(extended(q, cd.audit(model(q))))
    assert cd.audit(mended).passed
    mended.resolve(None, "nuts")


def test_a_spanned_rule_is_named_with_those_that_span_it():
    weights = np.column_stack([Q.weights, Q.weights[:, 0] + Q.weights[:, 2]])
    [finding] = cd.audit(cd.LLTM(matrix(weights))).findings
    assert (finding.kind, finding.names) == ("spanned_rule", ("e", "a", "c"))


@pytest.mark.parametrize("published", [False, True])
def test_inflation_matches_statsmodels(published):
    weights = np.random.default_rng(1).integers(0, 2, (200, 4)).astype(float)
    weights[2:, 1] = weights[2:, 0]
    weights[:2, 1] = 1 - weights[:2, 0]
    design = weights if published else np.column_stack([weights, np.ones(200)])
    largest = max(variance_inflation_factor(design, k, standardize=False) for k in range(4))
    [finding] = cd.audit(cd.LLTM(matrix(weights), published=published)).findings
    assert (finding.kind, set(finding.names)) == ("collinear_rules", {"a", "b"})
    assert f"up to {largest:.0f} times" in finding.problem


def test_components_need_items_of_their_own():
    q = matrix([[1, 0]] * 3 + [[2, 0], [0, 1], [1, 2], [1, 1]])
    [finding] = cd.audit(cd.MLTMD(q, {"x": ["a"], "y": ["b"]})).findings
    assert (finding.names, finding.add) == (("y",), ({"b": 2.0},) * 2)
    [finding] = cd.audit(cd.MLTMD(q, {"x": ["a", "b"], "y": ["b"]})).findings
    assert not finding.add and "regroup the rules" in str(finding)


def test_attributes_need_three_items_and_distinct_columns():
    assert kinds(cd.audit(cd.DINA(matrix([[1, 0]] * 3 + [[0, 1]] * 2)))) == ["few_items"]
    twins = [[1, 0], [0, 1], [1, 1], [1, 1]]
    assert kinds(cd.audit(cd.DINA(matrix(twins)))) == ["twin_attributes"]
    assert cd.audit(cd.GDINA(matrix(twins))).passed
    assert kinds(cd.audit(cd.GDINA(matrix([[1, 1]] * 3)))) == ["twin_attributes"]


def test_each_subtasks_q_is_audited():
    twice = matrix(Q.weights[:, [0, 1, 0]])
    [finding] = cd.audit(cd.MLTM(subtask_q={"image": Q, "match": twice})).findings
    assert 'in component "match"' in finding.problem


def test_the_command_writes_rows_that_pass_and_loads_no_jax(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    matrix(PAPER, ["[red]", "=1+1", "c", "d", "e\x1b"]).to_frame().to_csv("q.csv")
    script = "import sys; from cogdiag.cli.app import main; "
    script += "assert main('audit mj-dina --q q.csv --out out'.split()) == 0; "
    script += "assert 'jax' not in sys.modules"
    shown = subprocess.check_output([sys.executable, "-c", script], encoding="utf-8")
    assert 'mastery of "[red]"' in shown and "\x1b" not in shown
    header, rows = (tmp_path / "out/additions.csv").read_text().split("\n", 1)
    assert "'=1+1" in header
    with (tmp_path / "q.csv").open("a") as file:
        file.write(rows)
    assert main(["audit", "mj-dina", "--q", "q.csv"]) == 0
    assert "The audit passes" in capsys.readouterr().out


def test_without_q_or_data_there_is_nothing_to_audit():
    with pytest.raises(cd.InputError, match="needs the responses"):
        cd.audit(cd.Rasch())
