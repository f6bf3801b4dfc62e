import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from huggingface_hub import try_to_load_from_cache

import farm
from farm.classifier.classifier import UNLIKE
from farm.classifier.predictor import NOT_SPEECH
from farm.commands import main
from farm.corpus.audio import read_utterances
from farm.errors import InputError
from farm.evaluation.confidence import Decisions
from farm.evaluation.scores import join
from farm.evaluation.typicality import Typicality
from farm.experiments.training import train
from farm.nested.copies import with_copies
from farm.nested.recipe import Recipe
from farm.reporting.sections import content_of
from farm.runtime.fit import Fit
from tests.classifier.test_training import table_of
from tests.support import sounds

TINY = "openai/whisper-tiny"


def decisions(speakers, lead, seconds, seed):
    speakers = np.arange(speakers)
    scores = np.random.default_rng(seed).normal(lead * np.eye(3)[speakers % 3])
    table = table_of(scores, speakers % 3, speakers, 0 * speakers)
    return Decisions(table, np.full(len(speakers), seconds))


def test_the_share_declined_is_the_one_asked_for_at_every_length():
    typicality = Typicality.fit([decisions(4000, 2, 3, 0), decisions(4000, 6, 30, 1)])
    for lead, seconds in ((2, 3), (6, 30), (6, 300)):
        found = typicality.of(decisions(4000, lead, seconds, 2))
        for share in (0.05, 0.2):
            assert np.mean(found < share) == pytest.approx(share, abs=0.02)
    assert np.mean(typicality.of(decisions(4000, 0, 30, 3)) < 0.05) > 0.95


def test_a_few_speakers_cannot_make_anything_rare():
    found = Typicality.fit([decisions(9, 6, 30, 0)]).of(decisions(50, 0, 30, 1))
    assert found.min() == pytest.approx(0.1)


def test_a_declined_row_keeps_its_probabilities(study, recipes, tmp_path, capsys):
    classifier, outcome = train(study, recipes["words"](study), decline=0.5)
    classifier.save(folder := tmp_path / "model")
    assert 0.2 < outcome.details["declined"] < 0.8

    def answers(*options):
        assert main(["predict", str(folder), study.corpus.source, *options]) == 0
        table = pd.read_csv(io.StringIO(capsys.readouterr().out))
        return table[table["typicality"].notna()]

    wary, willing = answers(), answers("--decline", "0")
    declined = wary["typicality"] < 0.5
    assert 0 < declined.sum() < len(wary)
    assert wary["predicted"].isna().equals(declined)
    assert (wary["reason"] == UNLIKE).equals(declined)
    assert willing["predicted"].notna().all()
    assert wary.filter(regex="^p_").equals(willing.filter(regex="^p_"))
    with pytest.raises(InputError, match=r"from 0 to 0\.5"):
        farm.load(folder).declining(5)
    with pytest.raises(InputError, match="Train it again"):
        replace(classifier, typicality=None).declining(0.1)


def test_what_is_not_speech_has_a_reason_of_its_own(trained, tmp_path, capsys):
    random = np.random.default_rng(0)
    for make in (sounds.beep, sounds.music):
        soundfile.write(tmp_path / f"{make.__name__}.wav", make(random), 16_000)
    assert main(["predict", str(trained("speech")[0]), *map(str, tmp_path.glob("*.wav"))]) == 0
    answers = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert answers["reason"].tolist() == [NOT_SPEECH] * 2
    assert answers.loc[:, "predicted":"typicality"].isna().all(axis=None)


@pytest.mark.parametrize(("kind", "copies"), [("words", False), ("speech", True)])
def test_the_report_has_each_condition_and_the_papers_models_no_copies(trained, kind, copies):
    _, outcome = trained(kind)
    assert outcome.settings.get("copies", False) == copies
    conditions = outcome.details["conditions"]
    assert list(conditions) == ["recorded", "noise", "echo", "telephone"]
    assert len({own["decisions"] for own in conditions.values()}) == 1
    assert len(outcome.details["by_seconds"]) > 1
    titles = [item.title for section in content_of(outcome).sections for item in section.items]
    assert "By the amount of speech" in titles


def test_novelty_lowers_typicality_and_is_pooled_over_a_speakers_rows():
    known = decisions(300, 6, 30, 0)
    table = replace(known.table, speakers=np.arange(300) // 2, novelty=np.tile([0.0, 4.0], 150))
    found = Typicality.fit([known]).of(Decisions(table, known.amounts))
    assert found[1::2].max() < 0.05 < np.median(found[::2])
    assert table.by_speaker().novelty.tolist() == [2] * 150
    assert join([table.take(np.arange(2)), known.table.take([2])]).novelty.tolist() == [0, 4, 0]


def test_a_saved_encoder_gives_the_typicality_that_evaluation_does(study, tmp_path):
    if not try_to_load_from_cache(TINY, "model.safetensors"):
        pytest.skip(f"{TINY} has not been downloaded")
    axes = {"checkpoint": [TINY], "components": [4], "cepstra": [8]}
    recipe = replace(Recipe.plain(study, "auto", axes, ["kaka"]), name="both")
    trained, _ = train(study, recipe, copies=True)
    trained.fusion.state_["weights"] = np.array([0.5, 0.5])
    trained.save(tmp_path / "model")
    setup, rows = with_copies(study, ["kaka"]), study.rows(["kaka"])
    taught = setup.training_rows("kaka", study.folds.whole.outer.train)
    fits = [[Fit(replace(system["kaka"]), taught, rows)] for system in trained.systems]
    tables = zip(setup.score(fits, "Testing"), trained.offsets, strict=True)
    fused = trained.fusion.fuse([replace(t, scores=t.scores - own["kaka"]) for t, own in tables])
    expected, without = (
        trained.typicality.of(Decisions(table, np.ones(len(rows))))
        for table in (fused, replace(fused, novelty=None))
    )
    clips = read_utterances(study.corpus.utterances.iloc[rows])
    found = farm.load(tmp_path / "model").predict(clips, rate=16_000)["typicality"]
    # With another number of threads, int8 rounds a value the other way now and then.
    errors = [np.median(abs(found - own)) for own in (expected, without)]
    assert errors[0] < 1e-3 < errors[1] / 10
