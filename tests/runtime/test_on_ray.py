"""On one embedded Ray, started as every command starts it, but with a GPU that is only declared."""

import json
import os
import threading
import time
from collections import Counter
from contextlib import suppress

import numpy as np
import psutil
import pytest

from farm.errors import InputError, RunError
from farm.features.spectral import Mfcc
from farm.models.gmm import Gmm
from farm.runtime import plan
from farm.runtime.farm import Farm
from farm.runtime.plan import pack_orders
from farm.runtime.ray.startup import ray_session
from tests.runtime.devices import (
    Heavy,
    Noting,
    OnGpu,
    WithoutSupport,
    WithSupport,
    most_at_once,
    notes,
)
from tests.runtime.fits import dataset_of, toy_fits
from tests.support.toy import Toy

GMM = {"components": [2, 8], "cepstra": [8, 10, 12], "delta_window": [3], "delta_blocks": [1]}
MEMORY = 2**30


@pytest.fixture(scope="module", autouse=True)
def ray():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("RAY_OVERRIDE_RESOURCES", json.dumps({"GPU": 1, "memory": MEMORY}))
        with ray_session(2, 2**28):
            yield __import__("ray")


@pytest.fixture(scope="module")
def dataset(tiny_corpus):
    return dataset_of(tiny_corpus)


def run(dataset, home, workers, model=Toy, **axes):
    """The scores of a grid on two words and three folds."""
    fits = toy_fits(dataset, model.grid({**model.space, **axes}), ["kaka", "lär"], folds=3)
    with Farm(home, workers=workers) as farm:
        return [table.scores.tolist() for table in farm.score(dataset, fits, "Fits")]


def test_no_worker_one_and_two_give_the_same_scores(dataset, tmp_path):
    none, one, two = (run(dataset, tmp_path / str(n), n, Gmm, **GMM) for n in (0, 1, 2))
    assert none == one == two


def test_rounds_keep_their_processes_and_trials_say_what_they_run(dataset, tmp_path, monkeypatch):
    log = tmp_path / "log"
    monkeypatch.setattr("farm.runtime.ray.rounds.HOLD_SECONDS", 3600)  # no round may wait for that
    with Farm() as farm:
        for number, count in enumerate([8, 1, 3, 3, 3, 8], 1):
            models = [Noting(seed=10 * number + n, log=str(log)) for n in range(count)]
            fits = [fit for model in models for fit in toy_fits(dataset, [model])]
            farm.score(dataset, fits, f"Round {number}")
            farm.features(dataset, Mfcc(band=3000 + number), np.arange(3))  # too few to end them
    assert len({entry["pid"] for entry in notes(log)}) <= 2
    assert notes(log)[8]["title"].strip() == "ray::Round 2, batch 1 of 1: 1 fit of toy on kaka"


def on_devices(dataset, model, log, count):
    models = [model(seed=seed, pause=0.3, log=str(log)) for seed in range(count)]
    with Farm() as farm:
        farm.score(dataset, [fit for one in models for fit in toy_fits(dataset, [one])], "Fits")
    return notes(log), farm.work()


def test_a_gpu_that_the_framework_cannot_use_is_not_asked_for(dataset, tmp_path, capsys):
    fits, work = on_devices(dataset, WithoutSupport, tmp_path / "log", 2)
    assert not any(fit["gpu"] for fit in fits)
    assert work.ran_on == "1 machine, 2 cores"
    assert capsys.readouterr().err.count("The model plain runs on the cores") == 1


@pytest.mark.slow
def test_the_cores_work_beside_a_gpu(dataset, tmp_path, capsys):
    fits, work = on_devices(dataset, WithSupport, tmp_path / "log", 60)
    assert {fit["gpu"] for fit in fits} == {True, False}
    assert most_at_once([fit for fit in fits if fit["gpu"]]) <= 4
    assert work.ran_on == "1 machine, 2 cores, 1 GPU"
    assert "The model supported runs on the GPU" in capsys.readouterr().err


@pytest.mark.slow
def test_extraction_runs_on_the_gpu_and_the_cores(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "JOB_AUDIO_SECONDS", 1)
    log, rows = tmp_path / "log", np.arange(len(dataset.seconds))
    with Farm() as farm:
        farm.features(dataset, OnGpu(log=str(log)), rows)
    assert {entry["gpu"] for entry in notes(log)} == {True, False}
    assert farm.work().gpus == 1


@pytest.mark.slow
@pytest.mark.parametrize("work", ["fits", "features"])
def test_the_cores_take_over_from_a_gpu_that_is_lost(dataset, tmp_path, monkeypatch, ray, work):
    from farm.runtime.ray.machines import Machines

    @ray.remote(num_cpus=0, num_gpus=1)
    class Holder:
        """To work that waits for the GPU, it is as good as gone."""

    ray.get((holder := Holder.remote()).__ray_ready__.remote())
    looks = iter([1] * 8)
    monkeypatch.setattr(Machines, "gpus", lambda *_, **__: next(looks, 0))
    Farm(workers=0).features(dataset, Mfcc(), np.arange(len(dataset.seconds)))
    log = tmp_path / "log"
    if work == "fits":
        on_devices(dataset, WithSupport, log, 2)
    else:
        with Farm() as farm:
            farm.features(dataset, OnGpu(log=str(log)), np.arange(3))
    ray.kill(holder)
    assert {entry["gpu"] for entry in notes(log)} == {False}


@pytest.mark.parametrize("need", [MEMORY * 2 // 3, MEMORY * 5])
def test_no_more_extractions_run_than_memory_holds(dataset, tmp_path, monkeypatch, need):
    monkeypatch.setattr(plan, "JOB_AUDIO_SECONDS", 1)
    log, rows = tmp_path / "log", np.flatnonzero(dataset.labels.speakers < 8)
    with Farm() as farm:
        farm.expect(dataset, Mfcc(), rows)  # its tasks must not spread the other's over processes
        farm.features(dataset, Heavy(log=str(log), need=need), rows)
    assert len(notes(log)) == 8
    assert most_at_once(notes(log)) == 1


def test_a_function_is_mapped_in_order_and_retried(tmp_path):
    def square(number):
        if number == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        if number < 0:
            raise InputError("no such number")
        return number**2

    assert Farm().map(square, range(6), label="Squares") == [0, 1, 4, 9, 16, 25]
    assert (tmp_path / "died").exists()
    with pytest.raises(InputError, match=r"^no such number$"):
        Farm().map(square, [1, -1], label="Squares")


def test_every_process_listens_on_loopback_only():
    sockets = []
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):  # Ray ends idle workers as it pleases
            sockets += process.net_connections()
    addresses = {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"}
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_a_failed_fit_fails_its_round_but_not_the_next(dataset):
    with Farm(workers=2) as farm:
        with pytest.raises(RunError, match=r"first=2.*broken on purpose"):
            farm.score(dataset, toy_fits(dataset, [Toy(first=2, fault="raise")]), "Fits")
        assert farm.score(dataset, toy_fits(dataset, [Toy()]), "Fits")


@pytest.mark.slow
def test_a_fit_that_always_kills_its_worker_fails_the_run(dataset, tmp_path):
    with pytest.raises(RunError, match="lost 6 times"):
        run(dataset, tmp_path, 1, fault=["die"], first=[1], width=[6])


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["worker", "SpeakerCache", "FitKeeper"])
def test_a_killed_process_costs_only_its_unfinished_fits(dataset, tmp_path, victim):
    log, killed = tmp_path / "fits.log", []
    log.touch()

    def kill():
        while len(log.read_text().splitlines()) < 12:
            time.sleep(0.05)
        workers = {int(line.split()[0]) for line in log.read_text().splitlines()}
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                title = " ".join(process.cmdline())
                if process.pid in workers if victim == "worker" else victim in title:
                    process.kill()
                    killed.append(process.pid)

    threading.Thread(target=kill, daemon=True).start()
    axes = {"first": [1, 2, 3], "width": [2, 4, 6]}
    disturbed = run(dataset, tmp_path / "a", 2, pause=[0.1], log=[log], **axes)
    assert killed
    assert disturbed == run(dataset, tmp_path / "b", 0, **axes)
    runs = Counter(line.split()[1] for line in log.read_text().splitlines())
    assert runs.total() - len(runs) <= 2 * 4  # two workers, each with one save under way


def test_features_beyond_the_budget_are_evicted_and_read_again(dataset, ray):
    from farm.runtime.ray.actors import SpeakerCache, start_here

    farm, rows = Farm(workers=0), np.flatnonzero(np.isin(dataset.labels.words, [1, 2, 3]))
    features = dict(zip(rows, farm.features(dataset, Mfcc(), rows), strict=True))
    orders = [o for (o,) in pack_orders(dataset, {Mfcc(): dataset.shards(rows)}, 1).values()]
    budget = int(0.8 * sum(array.nbytes for array in features.values()))
    cache = start_here(SpeakerCache, farm.feature_store, budget)
    references = []
    for order in [orders[0], *orders, orders[0]]:
        references += ray.get(cache.packs.remote([order.keys]))
        assert 0 < ray.get(cache.held_bytes.remote()) <= budget
        for row, array in zip(order.rows, ray.get(references[-1]), strict=True):
            assert np.array_equal(array, features[row])
    assert references[0] == references[1] != references[-1]
    too_large = [order.keys for order in orders]
    assert ray.get(cache.packs.remote(too_large)) == ray.get(cache.packs.remote(too_large))


def test_a_run_with_no_cache_memory_gives_the_same_scores(dataset, tmp_path, monkeypatch):
    expected = run(dataset, tmp_path / "a", 0)
    monkeypatch.setenv("FARM_CACHE_MB", "0")
    assert run(dataset, tmp_path / "b", 2) == expected
