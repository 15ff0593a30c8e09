"""Real worker processes and a real Dask scheduler on loopback, some of them killed mid-study."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import distributed
import pandas as pd
import psutil
import pytest
from fits import fitted

import cogdiag as cd
from cogdiag.studies import local

REPLICATIONS = 24
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def run(**where):
    return cd.study(fitted("lltm", "ml"), 400, REPLICATIONS, **where)


alone = cache(run)


def assert_as_alone(study):
    for name in ("recovery", "overview", "person_recovery", "convergence"):
        pd.testing.assert_frame_equal(
            getattr(study, name), getattr(alone(), name), check_exact=True
        )


def finished(out):
    return {file.name: file.stat().st_mtime_ns for file in out.glob("replications/[!.]*-*.json")}


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


@pytest.fixture(autouse=True)
def shared_compilation(tmp_path_factory, monkeypatch):
    folder = os.environ.get("JAX_COMPILATION_CACHE_DIR", tmp_path_factory.getbasetemp() / "jax")
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(folder))
    monkeypatch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


@pytest.fixture
def start():
    started = []

    def module(*command, cwd=None):
        started.append(subprocess.Popen([sys.executable, "-m", *map(str, command)], cwd=cwd))
        return started[-1]

    yield module
    for process in started:
        process.kill()
        process.wait()


def test_two_workers_agree_with_one_though_one_is_killed(tmp_path, monkeypatch):
    workers, original = [], local._start
    monkeypatch.setattr(local, "_start", lambda: workers.append(original()) or workers[-1])
    with ThreadPoolExecutor(1) as pool:
        study = pool.submit(run, workers=2, out=tmp_path)
        before = wait_for(lambda: finished(tmp_path))
        workers[0].kill()
    assert_as_alone(study.result())
    assert before.items() < finished(tmp_path).items()
    assert len(workers) == 3
    assert all(worker.poll() is not None for worker in workers)


def test_a_killed_driver_leaves_no_worker_and_its_study_resumes(tmp_path, start):
    fitted("lltm", "ml").save(tmp_path / "fit.nc")
    out = tmp_path / "out"
    size = ["--persons", 400, "--replications", REPLICATIONS]
    driver = start("cogdiag", "study", tmp_path, *size, "--workers", 2, "--out", out)
    wait_for(lambda: len(finished(out)) >= 2)
    workers = psutil.Process(driver.pid).children()
    driver.kill()
    driver.wait()
    before = finished(out)
    assert len(workers) == 2
    assert len(before) < REPLICATIONS

    def ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(ended, workers)))
    assert_as_alone(run(out=out))
    assert before.items() < finished(out).items()


def test_a_replication_that_kills_every_worker_is_counted_as_failed(monkeypatch):
    def dying():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-S", "-c", "input()"], **pipes)

    monkeypatch.setattr(local, "_start", dying)
    study = cd.study(fitted("lltm", "ml"), 400, 2, workers=2)
    assert study.convergence["failed"].tolist() == [2]
    assert "worker died" in study.warnings[0]
    assert not study.usable


def start_scheduler(start, folder):
    file = folder / "scheduler.json"
    process = start("dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file)
    wait_for(lambda: file.exists() and file.read_text().endswith("}"))
    return process, json.loads(file.read_text())["address"]


def test_dask_agrees_with_one_worker_though_one_is_killed(tmp_path, start):
    out, away = tmp_path / "out", tmp_path / "elsewhere"
    away.mkdir()
    address = start_scheduler(start, tmp_path)[1]
    options = [*LOOPBACK, "--no-nanny", "--nthreads", 1, "--local-directory", tmp_path / "dask"]
    workers = [start("dask", "worker", address, *options, cwd=away) for _ in range(2)]
    with ThreadPoolExecutor(1) as pool:
        study = pool.submit(run, scheduler=address, out=out)
        before = wait_for(lambda: finished(out))
        workers[0].kill()
        assert len(finished(out)) < REPLICATIONS
    assert_as_alone(study.result())
    assert before.items() < finished(out).items()
    assert not list(away.iterdir())


def test_a_scheduler_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(cd.InputError, match=r"--extra cluster"):
        run(scheduler="tcp://127.0.0.1:0")


@pytest.mark.slow
def test_a_scheduler_that_goes_away_is_reported(tmp_path, start):
    scheduler, address = start_scheduler(start, tmp_path)
    with ThreadPoolExecutor(1) as pool, distributed.Client(address) as client:
        study = pool.submit(run, scheduler=address)
        wait_for(
            lambda: (
                client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
                > REPLICATIONS
            )
        )
        client.close()
        scheduler.kill()
    with pytest.raises(cd.CogdiagError, match="went away"):
        study.result()
