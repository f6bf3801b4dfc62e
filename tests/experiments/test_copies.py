"""Altered copies and swapped rooms."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

import farm
from benchmarks.confounds import noise
from farm.corpus.alterations.rows import alterations_of
from farm.corpus.audio import read_utterances
from farm.corpus.load import load_corpus
from farm.errors import InputError
from farm.nested.copies import with_conditions, with_copies
from farm.nested.procedure import cross_validate
from farm.nested.recipe import Recipe
from farm.reporting.sections import content_of
from farm.results.robustness import SWAPPED
from tests.support.studies import study_of, with_other_audio

pytestmark = pytest.mark.usefixtures("toy")
FEW = {"first": [1, 3], "width": [1, 6]}
WORDS = ["kaka", "lär"]


def learnt(corpus, words, **folding):
    setup = with_conditions(with_copies(study_of(corpus, **folding), words), words)
    recipe = Recipe.plain(setup, "toy", FEW, words)
    recipe = replace(recipe, candidates=[*recipe.candidates, setup.candidates("toy", search=False)])
    found = []
    for fold in cross_validate(setup, recipe, pieces=True).folds:
        rules, arrays = fold.rules, [fold.validation.scores, *fold.rules.fusion.state_.values()]
        found.append((fold.systems, rules.confidence, rules.typicality, [*map(bytes, arrays)]))
    return found


def with_split(manifest, corpus, folder):
    table = pd.read_csv(manifest).assign(path=lambda t: f"{manifest.parent}/" + t["path"])
    sides = corpus.speakers.groupby("dialect").cumcount().map(SIDES)
    table.drop(columns="site").assign(split=table["speaker"].map(sides)).to_csv(
        folder / "split.csv", index=False
    )
    return load_corpus(folder / "split.csv")


SIDES = dict(enumerate(["train", "train", "train", "train", "dev", "test"]))


@pytest.mark.parametrize("words", [WORDS, [""]])
def test_a_folds_test_audio_changes_nothing_that_it_learns_from_copies(
    tiny_manifest, tiny_corpus, tmp_path, words
):
    tested = tiny_corpus.speakers.index[study_of(tiny_corpus, outer=3).folds.outer[0].outer.test]
    changed = with_other_audio(tiny_manifest, tested, tmp_path / "changed")
    before, after = (learnt(own, words, outer=3, inner=2) for own in (tiny_corpus, changed))
    assert before[0] == after[0]
    assert before[1] != after[1]


def test_a_fit_learns_from_nobodys_audio_or_label_but_its_training_speakers(tiny_corpus):
    study = study_of(tiny_corpus, outer=3, inner=3)
    setup, names = with_copies(study, WORDS), tiny_corpus.speakers.index
    for split in (own for fold in study.folds.outer for own in (fold.outer, *fold.inner)):
        rows = setup.corpus.utterances.iloc[setup.training_rows("kaka", split.train)]
        rooms = [own.rooms for own in alterations_of(rows) if own and own.rooms]
        heard = {*rows["speaker"], *(sample.speaker for pair in rooms for sample in pair)}
        assert rooms
        assert heard <= set(names[split.train])
        dialects = tiny_corpus.speakers["dialect"]
        assert all(dialects[own.speaker] != dialects[other.speaker] for own, other in rooms)

    outer, speakers = study.folds.outer[0].outer, tiny_corpus.speakers.copy()
    speakers.loc[names[outer.test], "dialect"] = tiny_corpus.dialects[0]
    relabelled = with_copies(study.with_corpus(replace(tiny_corpus, speakers=speakers)), WORDS)
    before, after = (
        own.corpus.utterances["id"][own.training_rows("kaka", outer.train)].tolist()
        for own in (setup, relabelled)
    )
    assert before == after


def test_a_given_splits_test_speakers_neither_lend_nor_are_copied(
    tiny_manifest, tiny_corpus, tmp_path
):
    corpus = with_split(tiny_manifest, tiny_corpus, tmp_path)
    rows, sides = with_copies(study_of(corpus), WORDS).corpus.utterances, corpus.speakers["split"]
    assert set(sides[rows.loc[rows["piece"] < 0, "speaker"]]) == {"train", "dev"}
    rooms = [own.rooms for own in alterations_of(rows) if own and own.rooms]
    assert {(sides[own.speaker], sides[other.speaker]) for own, other in rooms} == {
        ("train", "train"),
        ("dev", "dev"),
    }


def test_copies_follow_the_seed_and_not_the_manifests_order(tiny_manifest, tiny_corpus, tmp_path):
    copy = shutil.copytree(tiny_manifest.parent, tmp_path / "moved") / tiny_manifest.name
    pd.read_csv(copy).iloc[::-1].to_csv(copy, index=False)
    first, again, other = (
        with_copies(study_of(corpus, seed=seed), ["kaka", ""]).corpus.utterances.query("piece < 0")
        for corpus, seed in ((tiny_corpus, 0), (load_corpus(copy), 0), (tiny_corpus, 1))
    )
    assert first["id"].is_unique
    assert first["id"].tolist() == again["id"].tolist()
    assert not set(first["id"]) & set(other["id"])
    alone = [read_utterances(again.iloc[[row]])[0] for row in range(0, len(again), 17)]
    for own, expected in zip(read_utterances(first.iloc[::17]), alone, strict=True):
        np.testing.assert_array_equal(own, expected)


@pytest.fixture(scope="module")
def noisy_manifest(tmp_path_factory):
    """Speakers who do not differ by dialect, each dialect in a noise of its own."""
    from farm.corpus.synthetic import SIZES, write_corpus

    design = replace(SIZES["tiny"], speakers=36, words=("kaka",), repetitions=1, null=True)
    manifest = write_corpus(tmp_path_factory.mktemp("noisy"), replace(design, continuous_share=0))
    table, random = pd.read_csv(manifest).drop(columns="site"), np.random.default_rng(0)
    for path, room in zip(table["path"], table["dialect"].factorize()[0], strict=True):
        samples, rate = soundfile.read(manifest.parent / path)
        soundfile.write(manifest.parent / path, noise(np.pad(samples, 4000), room, random), rate)
    table.drop(columns=["start", "end"], errors="ignore").to_csv(manifest, index=False)
    return manifest


def test_a_flagged_room_brings_the_swapped_figure_and_copies_unlearn_it(noisy_manifest):
    study = farm.Study(noisy_manifest, (3, 2), workers=0)
    plain, taught = (
        study.calibrate("linear", features="mfcc", copies=copies) for copies in (False, True)
    )
    assert list(plain.figures)[1] == SWAPPED
    assert plain.balanced_accuracy > 0.9
    assert plain.figures[SWAPPED].balanced_accuracy < 0.2
    assert "--copies" in str(content_of(plain))
    assert taught.figures[SWAPPED].balanced_accuracy > 0.3
    assert len(taught.predictions) == len(plain.predictions) == 36
    assert study.calibrate("linear", features="mfcc").work.fits_run == 0


def test_given_vectors_cannot_be_altered(noisy_manifest):
    study = farm.Study(noisy_manifest, (3, 2), workers=0)
    vectors = np.random.default_rng(0).normal(size=(36, 4))
    assert SWAPPED not in study.calibrate(features=vectors).figures
    with pytest.raises(InputError, match="Leave out --copies"):
        study.calibrate(features=vectors, copies=True)


def test_copies_bring_the_encoders_upper_layers_unless_the_user_chose(tiny_corpus):
    study = study_of(tiny_corpus)

    def space(axes):
        return Recipe.plain(study, "auto", axes, WORDS).for_copies(study).settings(study)["space"]

    assert space(None)["layers"] == ["upper"]
    assert not any("cepstra" in axis for axis in space(None))  # the supervector is left out
    chosen = space({"layers": ["middle", "late"], "checkpoint": ["mine"]})
    assert chosen["layers"] == ["middle", "late"]
    assert chosen["checkpoint"] == ["mine"]
