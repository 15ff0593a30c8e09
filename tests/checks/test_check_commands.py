from dataclasses import replace

import pandas as pd
import pytest
from fits import Q, fitted

from cogdiag.cli.app import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COGDIAG_CACHE_DIR", "")
    fit = fitted("lltm")
    fit.save("good.nc")
    replace(fit, summary=replace(fit.summary, converged=False)).save("doubtful.nc")


def test_check_writes_its_tables_and_marks_an_unconverged_fit(capsys):
    assert main(["check", "good.nc", "--out", "out"]) == 0
    assert "marginal reliability" in capsys.readouterr().out
    assert pd.read_csv("out/check_items.csv")["item"].tolist() == list(Q.items)
    assert main(["check", "doubtful.nc", "--out", "out"]) == 2
    assert main(["check", "doubtful.nc", "--out", "out", "--force"]) == 3
    assert "NOT CONVERGED" in capsys.readouterr().out
    assert not pd.read_csv("out/reliability_marginal.csv")["converged"].any()


def test_check_before_fitting(capsys):
    pd.DataFrame(Q.weights, pd.Index(Q.items, name="item"), Q.rules).to_csv("q.csv")
    assert main(["check", "lltm", "--q", "q.csv"]) == 2
    assert "--before-fitting" in capsys.readouterr().err
    assert main(["check", "lltm", "--q", "q.csv", "--before-fitting", "--replicates", "100"]) == 0
    assert "The priors expect" in capsys.readouterr().out


def test_compare_writes_its_columns_and_marks_an_unconverged_fit(capsys):
    assert main(["compare", "good.nc", "doubtful.nc", "--persons", "100", "--out", "out.csv"]) == 3
    assert '"lltm-2" has NOT CONVERGED' in capsys.readouterr().out
    table = pd.read_csv("out.csv")
    assert {"model", "elpd_loo", "elpd_diff", "diff_se", "waic_conditional"} <= set(table)
    assert table["converged"].tolist() == [True, False]
    assert main(["compare", "good.nc", "--out", "good.nc"]) == 2
    assert main(["compare"]) == 2
