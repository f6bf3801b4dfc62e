"""The commands from their options to their files."""

import json

import pandas as pd
import pytest

from farm.commands import main


@pytest.fixture
def farm(tiny_manifest, tmp_path, monkeypatch, toy):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FARM_CORPUS", str(tiny_manifest))
    return lambda line: main([*line.split(), "--model", "toy", "--workers", "0"])


def result(folder):
    return json.loads((folder / "result.json").read_text())


def test_each_experiment_writes_the_files_of_the_contract(farm, tmp_path, capsys):
    assert farm("calibrate --seed 3 --folds 3,2 --dialects Skåne,Jämtland --out calibrate") == 0
    assert farm("ensemble --calibration calibrate --out ensemble") == 0
    assert farm("spontaneous --out spontaneous") == farm("identity --out identity") == 0
    printed = capsys.readouterr().out
    for name in ("calibrate", "ensemble", "spontaneous", "identity"):
        rows, found = pd.read_csv(tmp_path / name / "predictions.csv"), result(tmp_path / name)
        assert found["accuracy"] == pytest.approx((rows["predicted"] == rows["dialect"]).mean())
        assert {"seed", "corpus_hash", "versions", "balanced_accuracy_interval"} <= set(found)
        assert ("path" in rows) == (name != "ensemble")
        assert f"{found['accuracy']:.1%}" in printed
        assert "ynthetic" in (tmp_path / name / "report.html").read_text()

    winners, ensemble = (
        result(tmp_path / "calibrate")["fold_winners"],
        result(tmp_path / "ensemble"),
    )
    assert (ensemble["seed"], ensemble["folds"]) == (3, [3, 2])
    assert {fold: c["settings"]["disk"] for fold, c in ensemble["fold_choices"].items()} == winners
    assert farm("ensemble --calibration calibrate --seed 4") == 2
    assert "other folds" in capsys.readouterr().err
    assert farm("ensemble --calibration calibrate --out calibrate") == 2
    assert not (tmp_path / "results").exists()


def test_a_reused_folder_loses_its_stale_tables_and_none_of_the_users(farm, tmp_path, capsys):
    assert farm("ensemble --out out") == 0
    assert (tmp_path / "out/words.csv").exists()
    assert farm("spontaneous --out out") == 0
    assert not (tmp_path / "out/words.csv").exists()
    (tmp_path / "out/words.csv").write_text("mine")
    assert farm("ensemble --out out") == 2
    assert "words.csv is not of an earlier result" in capsys.readouterr().err
    assert (tmp_path / "out/words.csv").read_text() == "mine"


def test_a_run_built_on_keeps_its_corpus_whatever_farm_corpus_names(farm, tmp_path, monkeypatch):
    assert farm("calibrate --folds 2,2 --out calibrate") == 0
    monkeypatch.setenv("FARM_CORPUS", "absent.csv")
    assert farm("ensemble --calibration calibrate --corpus absent.csv --out ensemble") == 2
    assert not (tmp_path / "ensemble").exists()
    assert farm("ensemble --calibration calibrate --out ensemble") == 0
