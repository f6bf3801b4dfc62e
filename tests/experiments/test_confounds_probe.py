import itertools
from dataclasses import replace

import numpy as np
import pytest

from farm.audit.probe import Probe, other_words
from farm.evaluation.folds import NEVER_TESTED
from farm.evaluation.metrics import balanced_accuracy
from farm.evaluation.scores import ScoreTable
from farm.features.quiet import HAS_PAUSE, SPOKEN_SECONDS, Outline, Quiet


def blank(sites, *, speakers=3, words=2, folds=5):
    """`sites` is each dialect's number of sites, which are dealt to the folds in turn."""
    dialects = np.repeat(np.arange(len(sites)), sites)
    site, speaker, word = np.indices((len(dialects), speakers, words)).reshape(3, -1)
    return ScoreTable(
        rows=np.arange(len(site)),
        words=word,
        speakers=site * speakers + speaker,
        groups=site,
        folds=site % folds,
        dialects=dialects[site],
        scores=np.zeros((len(site), len(sites))),
        kind="margin",
    )


@pytest.mark.parametrize("sites", [(8, 8, 4, 3), (3, 3, 3)])
@pytest.mark.parametrize("on_accuracy", [False, True])
def test_strong_site_effects_alone_give_few_false_alarms(sites, on_accuracy):
    table, random = blank(sites), np.random.default_rng(0)
    p_values = []
    for seed in range(150):
        features = random.normal(size=(sum(sites), 4))[table.groups]
        features += 0.3 * random.normal(size=features.shape)
        p_values.append(Probe(table, features).permutation_test(seed, on_accuracy=on_accuracy)[0])
    assert np.mean(np.array(p_values) <= 0.05) <= 0.09
    assert 0.4 < np.mean(p_values) < 0.7


def test_a_folds_scores_ignore_its_labels_and_its_other_speakers():
    table, random = blank((5, 5, 5)), np.random.default_rng(0)
    features = random.normal(size=(len(table), 6))
    held_out, watched = table.folds == 0, table.speakers == 0
    changed = np.where((held_out & ~watched)[:, None], 100.0, features)
    relabelled = replace(table, dialects=np.where(held_out, 2, table.dialects))
    before, after = Probe(table, features).table(), Probe(relabelled, changed).table()
    np.testing.assert_allclose(before.scores[watched], after.scores[watched], atol=1e-6)
    assert not np.allclose(before.scores[~held_out], after.scores[~held_out])


def test_a_given_split_never_learns_from_its_test_speakers():
    table, random = blank((6, 6, 6), folds=3), np.random.default_rng(0)
    table = replace(table, folds=np.where(table.folds == 0, 1, NEVER_TESTED))
    features = random.normal(size=(len(table), 6)) + table.dialects[:, None]
    probe = Probe(table, features)
    others = (table.folds == 1) & (table.speakers > 0)
    before, after = probe.table(), Probe(table, np.where(others[:, None], 100, features)).table()
    assert before.rows.tolist() == np.flatnonzero(table.folds == 1).tolist()
    np.testing.assert_allclose(before.scores[:2], after.scores[:2], atol=1e-5)
    assert balanced_accuracy(before) > 0.7


@pytest.mark.parametrize("dialects", [3, 20])  # dense indicators, and sparse ones
def test_a_permutation_scores_as_a_probe_of_the_shuffled_labels(dialects):
    table, random = blank((5,) * dialects), np.random.default_rng(0)
    table = replace(table, folds=np.where(table.folds == 0, NEVER_TESTED, table.folds))
    features = random.normal(size=(len(table), 4))
    shuffled = Probe(table, features).permutation_test(7, on_accuracy=True)[1]
    sites, random = np.tile(np.repeat(np.arange(dialects), 5), (111, 1)), np.random.default_rng(7)
    for fold in np.unique(table.folds):
        own = np.unique(table.groups[table.folds == fold])
        sites[:, own] = random.permuted(sites[:, own], axis=1)
    for found, dealt in zip(shuffled[:3], sites, strict=False):
        relabelled = Probe(replace(table, dialects=dealt[table.groups]), features)
        assert found == pytest.approx(balanced_accuracy(relabelled.table()))


def test_shuffled_accuracy_on_noise_is_chance():
    table = blank((3,) * 40, folds=3)
    probe = Probe(table, np.random.default_rng(0).normal(size=(len(table), 20)))
    assert probe.permutation_test(0, on_accuracy=True)[1].mean() == pytest.approx(1 / 40, abs=0.003)


def test_the_least_p_of_accuracy_counts_the_shuffles_within_folds():
    table = blank((3, 3, 3), folds=3)
    probe = Probe(table, np.zeros((len(table), 1)))
    assert probe.least_p(on_accuracy=True) == pytest.approx(6 / 6**3)


def test_accuracy_nears_the_bayes_rate_with_unequal_dialects():
    table = blank((400, 100), speakers=1, words=4)
    features = np.random.default_rng(0).normal(size=(len(table), 3))
    features[:, 0] += 2 * table.dialects
    probe = Probe(table, features)
    assert balanced_accuracy(probe.table()) == pytest.approx(0.841, abs=0.025)  # Φ(1)
    assert probe.permutation_test(0)[0] == 0.001


def test_the_least_p_counts_the_ways_to_divide_the_groups():
    divisions = {
        frozenset(frozenset(np.flatnonzero(np.array(order) == d)) for d in range(3))
        for order in set(itertools.permutations([0, 0, 1, 1, 2, 2, 2]))
    }
    table = blank((2, 2, 3))
    assert Probe(table, np.zeros((len(table), 1))).least_p() == pytest.approx(1 / len(divisions))


def test_other_words_leave_out_the_word_itself():
    table = blank((1,), speakers=2, words=3).take(np.arange(4))
    kept, means = other_words(table, np.array([[1.0], [2.0], [6.0], [9.0]]))
    assert (kept.tolist(), means.ravel().tolist()) == ([0, 1, 2], [4.0, 3.5, 1.5])


def word_between(margin):
    vowel = 0.3 * np.sin(np.arange(4800) * 2 * np.pi * 200 / 16_000)
    return np.concatenate([margin, vowel, margin]).astype(np.float32)


def test_a_pause_is_quiet_steady_and_unvoiced():
    room = 1e-3 * np.random.default_rng(0).normal(size=1600)
    murmur = 0.01 * np.sin(np.arange(1600) * 2 * np.pi * 150 / 16_000)
    fading = room * np.geomspace(30, 0.01, 1600)
    rows = [Quiet().extract(word_between(m))[0] for m in (room, murmur, fading, 100 * room)]
    assert [row[HAS_PAUSE] for row in rows] == [1, 0, 0, 0]
    assert rows[0][SPOKEN_SECONDS] == pytest.approx(0.3, abs=0.03)


def test_padding_does_not_hide_the_room():
    word = word_between(1e-3 * np.random.default_rng(0).normal(size=3200))
    plain, padded = (Quiet().extract(x)[0, :HAS_PAUSE] for x in (word, np.pad(word, 3200)))
    assert padded.mean() == pytest.approx(plain.mean(), abs=6)


@pytest.mark.parametrize("extractor", [Quiet(), Outline(), Quiet(band=3600)])
@pytest.mark.parametrize("samples", [np.zeros(400), np.ones(400), np.zeros(9000), np.ones(9000)])
def test_degenerate_clips_give_one_finite_row(extractor, samples):
    row = extractor.extract(samples.astype(np.float32))
    assert len(row) == 1 and row.dtype == np.float32 and np.isfinite(row).all()
