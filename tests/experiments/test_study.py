"""The Python interface, as a notebook uses it."""

import json
import pickle
import sys
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
import soxr
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import farm
from farm.commands import main
from farm.corpus.audio import read_utterances
from farm.errors import InputError, command_line
from farm.results.call import Call
from farm.tracking import delivery
from tests.support.toy import Toy

ONE = {"first": 1, "width": 6}


@pytest.fixture(autouse=True)
def records_stay_queued(monkeypatch):
    for step in ("warm_up", "flush"):
        monkeypatch.setattr(delivery, step, lambda: None)


@pytest.fixture
def table(tiny_manifest):
    """Shuffled, with an index that is not the rows' positions."""
    table = (
        pd.read_csv(tiny_manifest).query("word in ['kaka', 'lär']").sample(frac=1, random_state=0)
    )
    return table.assign(path=[str(tiny_manifest.parent / path) for path in table["path"]])


@pytest.fixture
def study(table):
    return farm.Study(table, (3, 2), workers=0, checks_confounds=False)


def telling(table, strength=1.5):
    noise = np.random.default_rng(0).normal(size=(len(table), 3))
    return noise + strength * pd.get_dummies(table["dialect"]).to_numpy()


def test_a_result_holds_both_kinds_of_decision_and_cannot_be_changed(table, tmp_path):
    home = tmp_path / "elsewhere"
    result = farm.Study(table, farm=farm.Farm(home, workers=0)).calibrate(Toy, settings=ONE)
    assert (result.unit, result.leaky, result.format) == ("utterance", False, 1)
    assert len(result.by_utterance) == len(table)
    assert result.by_speaker["speaker"].tolist() == sorted(set(table["speaker"]))
    for rows in (result.predictions, result.by_speaker):
        probabilities = rows.filter(regex="^p_")
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
        assert probabilities.idxmax(axis=1).equals("p_" + rows["predicted"])
    with pytest.raises(FrozenInstanceError):
        result.leaky = True
    for mapping in (result.details, result.figures):
        with pytest.raises(TypeError):
            mapping["key"] = 1
    result.predictions.pop("predicted")
    assert pickle.loads(pickle.dumps(result)).predictions["predicted"].notna().all()
    assert f"{result.balanced_accuracy:.1%}" in repr(result)
    assert "&lt;svg" in result._repr_html_()

    result.save(str(tmp_path / "out"))
    saved = json.loads((tmp_path / "out/result.json").read_bytes())
    assert saved["balanced_accuracy"] == result.balanced_accuracy
    assert any((home / "outbox").iterdir())
    assert not (tmp_path / "farm-home").exists()


def test_own_vectors_are_classified_as_a_plain_loop_does(study, table):
    vectors = telling(table)
    result = study.calibrate(LogisticRegression(), features=vectors, words="kaka")
    said = (table["word"] == "kaka").to_numpy()
    rows, vectors = table[said], vectors[said]
    names = study.corpus.speakers.index

    def scores(split):
        train, test = (
            rows["speaker"].isin(names[own]).to_numpy() for own in (split.train, split.test)
        )
        fitted = LogisticRegression().fit(vectors[train], rows["dialect"][train])
        index = pd.MultiIndex.from_frame(rows.loc[test, ["dialect", "speaker", "start"]])
        return pd.DataFrame(fitted.decision_function(vectors[test]), index, fitted.classes_)

    expected = []
    for fold in study.folds.outer:
        inner = pd.concat(map(scores, fold.inner)).groupby(["dialect", "speaker"]).mean()
        expected.append(
            (scores(fold.outer) - inner.groupby("dialect").mean().mean()).idxmax(axis=1)
        )
    found = result.predictions.sort_values(["dialect", "speaker", "start"])["predicted"]
    assert found.tolist() == pd.concat(expected).sort_index().tolist()


def test_an_estimators_settings_are_searched_and_stored(study, table):
    def run(strength=3, **settings):
        return study.calibrate(
            LogisticRegression(), features=telling(table, strength), settings=settings
        )

    first = run(C=[1e-3, 1.0])
    assert first.details["overall_winner"][0]["model"] == "LogisticRegression"
    assert first.work.fits_run > run(C=[1e-3, 1.0]).work.fits_run == 0
    assert run(C=2.0).work.fits_run > 0
    assert run(strength=0).balanced_accuracy < 0.6 < 0.9 < first.balanced_accuracy
    assert study.ensemble(calibration=first).balanced_accuracy > 0.9
    assert study.fuse([first, run(C=2.0)]).balanced_accuracy > 0.8


def test_a_whole_step_can_be_searched_and_built_on(study, table):
    steps = {"last": [LogisticRegression(C=0.5), SVC(decision_function_shape="ovo")]}
    pipeline, vectors = Pipeline([("last", LogisticRegression())]), telling(table, 4)
    result = study.calibrate(pipeline, features=vectors, settings=steps)
    assert study.ensemble(calibration=result).balanced_accuracy > 0.9
    pairwise = study.calibrate(steps["last"][1], features=vectors)
    assert pairwise.balanced_accuracy > 0.9
    assert pairwise.parameters["estimator"] == "SVC(decision_function_shape='ovo')"


def test_an_estimator_is_saved_without_pickle_or_refused_before_any_work(study, table, tmp_path):
    for model, features, cause in (
        (make_pipeline(FunctionTransformer(lambda x: x), LogisticRegression()), "mfcc", "pickle"),
        (LogisticRegression(), telling(table), "could not make your own"),
    ):
        with pytest.raises(InputError, match=cause):
            study.train(model, features=features)
    assert not study.farm.fits_run
    result = study.train(make_pipeline(StandardScaler(), LogisticRegression()), features="mfcc")
    answers = farm.load(result.save(tmp_path / "model")).predict(table)
    assert answers.equals(result.classifier.predict(table))
    assert (answers["predicted"] == table["dialect"].to_numpy()).mean() > 0.8


def test_the_command_keeps_named_features_beside_a_folder_of_that_name(
    study, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mfcc").mkdir()
    words = study.calibrate(features="mfcc", words="kaka").finding(Call).words
    assert words[words.index("--features") + 1] == "mfcc"


def test_a_forest_follows_the_seed(table, tmp_path):
    def run(home):
        study = farm.Study(
            table, (2, 2), farm.Farm(tmp_path / home, workers=0), checks_confounds=False
        )
        return study.calibrate(RandomForestClassifier(3), features=telling(table)).predictions

    assert run("one").equals(run("other"))


def test_arrays_are_classified_as_their_files_are(study):
    classifier = study.train(Toy, settings=ONE, words="kaka").classifier
    rows = study.corpus.utterances.query("word == 'kaka'").head(3)
    expected = classifier.predict(rows[["path", "start", "end"]]).filter(regex="^p_")
    clips = read_utterances(rows)
    assert classifier.predict(clips, rate=16_000).filter(regex="^p_").equals(expected)
    stereo = np.array([soxr.resample(clips[0], 16_000, 48_000)] * 2)
    (answer,) = classifier.predict((stereo, 48_000)).itertuples()
    assert (answer.path, "p_" + answer.predicted) == ("array 1", expected.iloc[0].idxmax())
    with pytest.raises(InputError, match="rate="):
        classifier.predict(clips)


def test_errors_name_arguments(study, table):
    broken = table.assign(path=table["path"].mask(table["speaker"] == "s001", "absent.wav"))
    for call, words in (
        (lambda: farm.Study(broken), "skip_bad=True"),
        (lambda: study.calibrate("gmm", settings={"components": 0}), "settings="),
        (lambda: study.calibrate("gmm", features="mfcc"), "features="),
        (lambda: study.calibrate(features=table[["start"]].sort_index()), "different orders"),
        (lambda: study.calibrate(LinearRegression()), "no classifier"),
        (lambda: study.calibrate(features=np.zeros((3, 2))), "3 rows of values"),
        (lambda: study.calibrate(features=np.full((len(table), 2), np.nan)), "blank"),
    ):
        with command_line(False):
            with pytest.raises(InputError, match=words) as raised:
                call()
            assert "--" not in str(raised.value)


def test_the_command_takes_vectors_and_a_class_of_ones_own(table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    table.to_csv("words.csv", index=False)
    common = ["--corpus=words.csv", "--workers=0", "--folds=2,2"]
    vectors = pd.DataFrame(telling(table).round(3))
    np.save("v.npy", vectors.to_numpy())
    vectors.to_csv("pandas.csv")
    vectors.add_prefix("v").to_csv("excel.csv", index=False, sep=";", decimal=",")
    vectors.to_csv("bare.csv", index=False, header=False)
    for file in ("v.npy", "pandas.csv", "excel.csv", "bare.csv"):
        assert main(["calibrate", *common, "--features", file]) == 0
    assert (
        len({path.read_bytes() for path in tmp_path.glob("results/*/predictions.csv")}) == 1
    )  # each gave the same result
    for model, out in (("linear", "a"), ("sklearn.svm:SVC", "b")):
        assert (
            main(["calibrate", *common, f"--model={model}", "--features=v.npy", "--out", out]) == 0
        )
    assert main(["ensemble", "--calibration=b", "--workers=0"]) == 0
    assert main(["fuse", "--runs", "a", "b", "--workers=0"]) == 0
    assert main(["ensemble", "--calibration=a", "--features=mfcc"]) == 2

    (tmp_path / "my_models.py").write_text(
        "from farm.models.gmm import Gmm\n"
        "class Contrary(Gmm):\n"
        "    space = {'components': [2]}\n"
        "    def apply(self, examples): return -super().apply(examples)\n"
    )
    assert main(["train", *common, "--model=my_models:Contrary", "--out=model"]) == 0
    assert json.loads((tmp_path / "model/result.json").read_bytes())["accuracy"] < 0.3
    monkeypatch.delitem(sys.modules, "my_models")
    assert main(["predict", "model", "words.csv"]) == 2
    assert "--model my_models:Contrary" in capsys.readouterr().err
    assert main(["predict", "model", "words.csv", "--model=my_models:Contrary"]) == 0
