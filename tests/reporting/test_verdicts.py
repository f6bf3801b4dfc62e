"""What a report says and plays, on results whose right wording is known."""

import io
import json
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

from farm.commands import main
from farm.corpus.annotations import read_annotation
from farm.corpus.load import load_corpus
from farm.experiments.study import Study
from farm.reporting import charts, clips
from farm.reporting.items import Part
from farm.reporting.notes import notes
from farm.reporting.publish import save
from farm.reporting.references import cited
from farm.reporting.sections import content_of, present
from farm.reporting.text import closing_text, figures_table
from farm.reporting.verdict import verdict
from farm.results.checks import Check, Checks
from farm.results.choices import Rankings
from farm.results.result import Predictions
from farm.results.training import Trained
from farm.tracking import delivery
from tests.reporting.outcomes import small

SETTINGS = {"components": 2, "cepstra": [8, 10], "delta_window": 1, "delta_blocks": 1}


@pytest.fixture(autouse=True)
def nothing_is_drawn_or_sent(monkeypatch):
    monkeypatch.setattr(charts, "render", lambda item, title: {"html": b""})
    monkeypatch.setattr(delivery, "flush", lambda: None)
    monkeypatch.setattr(delivery, "warm_up", lambda: None)


@pytest.fixture(scope="module")
def calibrated(tiny_manifest, tmp_path_factory):
    from farm.runtime.farm import Farm

    farm = Farm(home=tmp_path_factory.mktemp("home"), workers=0)
    study = Study(tiny_manifest, (2, 2), farm, seed=4, search="grid", columns={"site": ""})
    return study.calibrate("gmm", settings=SETTINGS, words=["kaka", "lär"])


def with_headline(**figures):
    result = small()
    return replace(result, figures={"One word": replace(result.headline, **figures)})


def test_the_verdict_names_what_is_missed_unless_the_result_is_at_chance():
    counts = pd.DataFrame([[9, 1, 0], [0, 2, 8], [1, 1, 8]], list("abc"), list("abc"))
    clear = verdict(with_headline(), counts).verdict
    assert "can be told apart" in clear[0]
    assert "b (20% right, and otherwise mostly taken for c)" in clear[2] and "a (90%)" in clear[2]
    unclear = with_headline(balanced_accuracy=0.4, balanced_accuracy_interval=(0.3, 0.6))
    assert "at chance" in verdict(unclear, counts).verdict[0]


def test_words_at_chance_do_not_deny_what_their_speakers_show():
    result = with_headline(balanced_accuracy=0.55, balanced_accuracy_interval=(0.3, 0.8))
    speakers = Predictions(pd.DataFrame(), small().figures["Speakers"])
    result = replace(result, units={**result.units, "speaker": speakers})
    answer, _ = verdict(result, pd.DataFrame(np.eye(3))).verdict
    assert answer.endswith("cannot be told from chance, but all that a speaker says beats it.")


def test_the_verdict_claims_nothing_for_dialects_that_were_not_tested():
    counts = pd.DataFrame([[9, 1, 0], [0, 0, 0], [0, 0, 0]], list("abc"), list("abc"))
    answer = verdict(with_headline(), counts).verdict[0]
    assert answer.startswith("Only 1 of the 3 dialects had test speakers (a)")
    assert "told apart" not in answer


def test_a_row_that_restates_the_headline_is_dropped_but_an_equal_rival_is_not():
    same = dict.fromkeys(["SVM fusion", "MFCC", "One speaker", "MEPZ"], small().headline)
    labels = figures_table(replace(small(), figures=same)).cells[""].tolist()
    assert labels == ["SVM fusion", "MFCC", "MEPZ"]


def test_a_confound_is_set_against_the_figure_and_a_leaking_voice_stands_above_it():
    result = small()  # 70% for an utterance, where chance is a third
    room = replace(result.headline, balanced_accuracy=(0.7 + 1 / 3) / 2)
    checks = [Check("non_speech", "", "flagged", "", room)]
    checks.append(Check("same_person", "", "flagged", "a and b are one."))
    result = replace(result, findings=[Checks(checks)])
    text = closing_text(result, content := content_of(result))
    assert "That is 50% of what the model gains" in content.trust[0]
    assert text.index("WARNING: a and b are one.") < text.index("75.0%")


def test_those_who_narrowed_the_band_are_named():
    result = small()
    rows = result.corpus.utterances.assign(rate=[16000, 16000, 8000, 16000], bandwidth=8000)
    corpus = replace(result.corpus, utterances=rows, band=3600)
    result = replace(result, corpus=corpus, notes=["Only the band below 3600 Hz is analysed."])
    assert "1 speaker set that limit: b." in notes(result)[0]


def test_the_methods_follow_the_options(calibrated):
    content = content_of(calibrated)
    paragraph = " ".join(content.methods)
    for fact in ("18 speakers of 3 dialects", "(kaka, lär)", "2 outer and 2 inner", "seed 4"):
        assert fact in paragraph
    assert "grid search: cepstra = 8, 10." in paragraph and "halving" not in paragraph
    assert len(cited(content)) == 4
    assert any("Only 2 of the corpus's 5 words" in note for note in content.notes)


def test_a_setting_that_dropped_out_early_never_shows_above_the_winner():
    # The first round's cells were easy, and its leader lost in the second.
    rounds = [{0: 0.80, 1: 0.85, 2: 0.78}, {0: 0.63, 1: 0.60}]
    candidates = [{"model": "gmm", "components": count} for count in (8, 16, 32)]
    found = Rankings(candidates, 0, {1: [0, 1, 2]}, {1: rounds}, {1: 0.6})
    children = present(found, small()).children
    assert [child.name for child in children] == ["1. 8/gmm", "2. 16/gmm", "3. 32/gmm"]
    figures = [child.metrics["inner_balanced_accuracy"] for child in children]
    assert figures == pytest.approx([0.63, 0.60, 0.61])


def test_the_command_of_a_result_from_python_gives_the_same_result(
    calibrated, tmp_path, monkeypatch
):
    monkeypatch.setenv("FARM_HOME", str(calibrated.home))
    _, *words = shlex.split(content_of(calibrated).command)
    assert main([*words, "--workers=0", "--out", str(tmp_path / "out")]) == 0
    assert json.loads((tmp_path / "out/result.json").read_bytes())["key"] == calibrated.key


def test_missed_speakers_can_be_heard_and_opened_in_praat(calibrated, tmp_path):
    out = save(calibrated, tmp_path / "out")
    rows, speakers = calibrated.by_utterance, calibrated.by_speaker
    missed = speakers.query("dialect != predicted")["speaker"]
    assert len(missed)
    for speaker in missed:
        (clip,) = out.glob(f"clips/{speaker}-*.wav")
        first = calibrated.corpus.utterances.query("speaker == @speaker and word == 'kaka'").iloc[0]
        said = soundfile.read(first.file)[0][round(first.start * 16000) : round(first.end * 16000)]
        assert np.corrcoef(soundfile.read(clip)[0][: len(said)], said)[0, 1] > 0.999
        assert f"clips/{clip.name}" in (out / "report.html").read_text()
    marked = [
        (grid.stem, round(start, 3))
        for grid in out.glob("textgrids/*.TextGrid")
        for start, _, _ in read_annotation(grid).tiers[1].intervals
    ]
    wrong = rows.query("dialect != predicted")
    stems = wrong["path"].str.extract(r"([^/]+)\.\w+$")[0]
    assert sorted(marked) == sorted(zip(stems, wrong["start"].round(3), strict=True))
    queued = {path.suffix for path in (calibrated.home / "outbox").rglob("*")}
    assert ".html" in queued and ".wav" not in queued


def test_clips_are_bounded(calibrated, tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "MOST_CLIPS", 3)
    monkeypatch.setattr(clips, "MOST_SECONDS", 0.25)
    files = clips.cut_clips(calibrated.corpus, content_of(calibrated), tmp_path).files
    assert 0 < len(files) <= 3
    assert all(soundfile.info(io.BytesIO(data)).duration < 0.26 for data in files.values())


def test_a_classifiers_folder_holds_no_clip(calibrated, tmp_path):
    class Saved(Trained):
        details = dict

    classifier = type("Classifier", (), {"files": dict})()
    present.register(Saved, lambda found, result: Part())
    trained = replace(calibrated, findings=[*calibrated.findings, Saved(classifier)])
    assert not list(save(trained, tmp_path / "out").rglob("*.wav"))


def test_a_result_is_saved_when_its_audio_has_gone(calibrated, tiny_manifest, tmp_path):
    folder = shutil.copytree(tiny_manifest.parent, tmp_path / "corpus")
    moved = replace(calibrated, corpus=load_corpus(folder / tiny_manifest.name))
    before = sorted(save(moved, tmp_path / "first").rglob("*.wav"))
    shutil.rmtree(folder)
    assert before and sorted(save(moved, tmp_path / "first").rglob("*.wav")) == before
    page = (save(moved, tmp_path / "second") / "report.html").read_text()
    assert "Misclassified" in page and "<audio" not in page
